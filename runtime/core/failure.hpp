// How the runtime fails: it throws a `Failure`, which api.cpp turns into a message for the program.
#pragma once

#include <optional>
#include <sstream>
#include <string>

namespace ferry::runtime {

/// Becomes a `ferry::Error` in the caller, whose C++ library may not be the runtime's.
struct Failure {
  std::string message;
  bool lacks_memory = false; ///< A device was full, and nothing has changed, so the call may be tried again.

  /// Returns the message without "ferry: ", for use inside another message.
  [[nodiscard]] std::string reason() const { return message.substr(message.find(' ') + 1); }
};

/// Joins the parts as a stream would print them, whatever the program's locale.
std::string text(const auto&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return std::move(out).str();
}

[[noreturn, gnu::cold, gnu::noinline]] void fail(const auto&... parts) { throw Failure{text("ferry: ", parts...)}; }

[[noreturn, gnu::cold, gnu::noinline]] void fail_for_memory(const auto&... parts) {
  throw Failure{.message = text("ferry: ", parts...), .lacks_memory = true};
}

/// Runs `work`, and returns its failure, if any, so that it can be thrown again on another stack or thread. A
/// `std::exception_ptr` would not do: in a program that uses libc++, the pointer would be libc++'s while the exception
/// is libstdc++'s.
std::optional<Failure> try_to(const auto& work) {
  try {
    work();
    return std::nullopt;
  } catch (Failure& failure) {
    return std::move(failure);
  } catch (const std::exception& exception) {
    return Failure{std::string("ferry: ") + exception.what()};
  }
}

/// Returns the one instance of a part of the runtime. It is never destroyed, so that globals' destructors can launch.
template <class T> T& immortal() {
  static T& instance = *new T;
  return instance;
}

} // namespace ferry::runtime
