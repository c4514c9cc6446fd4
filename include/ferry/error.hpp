// The exception through which Ferry reports errors at run time.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <stdexcept>

namespace ferry {

/// The only type that Ferry throws. Under `-fno-exceptions`, Ferry prints the message and ends the process instead.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(abi::Failure failure) {
#ifdef __cpp_exceptions
  throw Error(failure);
#else
  abi::ferry_v1_die(failure);
#endif
}

/// Throws `failure` as an `Error`, unless it is null. The runtime returns its errors as messages, because it may use
/// another C++ library than the program does.
inline void check(abi::Failure failure) {
  if (failure != nullptr) [[unlikely]]
    throw_error(failure);
}

} // namespace detail
} // namespace ferry
