#include "host/libraries.hpp"
#include "host/allocations.hpp"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace ferry::runtime {
namespace {

/// What the loader knows of the symbol at an address.
struct Definition {
  explicit Definition(const void* address) { dladdr1(before_redirection(address), &object, &symbol, RTLD_DL_SYMENT); }

  [[nodiscard]] bool is_in(const char* library) const { return std::strstr(object.dli_fname, library) != nullptr; }
  [[nodiscard]] bool is_weak() const {
    return symbol != nullptr && ELF64_ST_BIND(static_cast<const Elf64_Sym*>(symbol)->st_info) == STB_WEAK;
  }

  Dl_info object{.dli_fname = ""};
  void* symbol = nullptr;
};

bool is_standard_definition(const void* function) {
  const Definition found(function);
  const void* allocator = Definition(reinterpret_cast<const void*>(&malloc_usable_size)).object.dli_fbase;
  if (Definition(reinterpret_cast<const void*>(&free)).object.dli_fbase != allocator)
    return false;
  if (found.object.dli_fbase != allocator)
    return found.is_in("/libstdc++.so") || found.is_in("/libc++abi.so");
  // A sanitizer's allocator is linked into the program, as a replacement of the program's own would be. Only the
  // sanitizer's is weak.
  return found.is_in(".so") || found.is_weak() || function == reinterpret_cast<const void*>(&free);
}

/// Checks the basic forms of `operator new` and `operator delete`, which the standard's other forms call.
bool are_basic_forms_standard() {
  return std::ranges::all_of(std::array{"_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", "_ZdlPv",
                                        "_ZdaPv", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t"},
                             [](const char* name) { return is_standard_definition(dlsym(RTLD_DEFAULT, name)); });
}

template <class Member> Member member_at(const void* object, std::ptrdiff_t offset) {
  Member member{};
  std::memcpy(static_cast<void*>(&member), static_cast<const std::byte*>(object) + offset, sizeof(Member));
  return member;
}

/// Returns the mangled name of an object's class, or nothing for a class that was compiled without type information.
std::string_view dynamic_type_of(const void* object) {
  const auto* type = member_at<const void*>(member_at<const void*>(object, 0), -8);
  return type != nullptr ? member_at<const char*>(type, 8) : "";
}

/// Any other locale may have facets of the program's. The classic one is the only one that is not on the heap.
bool is_classic_locale(const void* locale) {
  static constinit std::atomic<const void*> classic = nullptr;
  if (locale != classic && Definition(locale).object.dli_fbase != nullptr)
    classic = locale;
  return locale == classic;
}

} // namespace

bool is_standard_allocation(const void* function) {
  // Answers are cached, since the loader searches a whole symbol table for each.
  struct Answer {
    const void* function;
    bool is_standard;
  };
  thread_local std::array<Answer, 16> answers;
  thread_local std::size_t oldest = 0;
  for (const Answer& answer : answers)
    if (answer.function == function)
      return answer.is_standard;
  const bool is_standard = is_standard_definition(function) &&
                           (function == reinterpret_cast<const void*>(&free) || are_basic_forms_standard());
  answers.at(oldest++ % answers.size()) = {.function = function, .is_standard = is_standard};
  return is_standard;
}

StreamKind kind_of_stream(const void* stream, abi::StandardLibrary library) {
  // The runtime serves programs of either library, so it goes by their layouts of `std::ios`, which are frozen.
  const bool is_libcxx = library == abi::StandardLibrary::libcxx;
  const auto to_base = member_at<std::ptrdiff_t>(member_at<const void*>(stream, 0), -24);
  const auto* buffer = member_at<const void*>(stream, to_base + (is_libcxx ? 40 : 232));
  const auto* tied = member_at<const void*>(stream, to_base + (is_libcxx ? 136 : 216));
  using enum StreamKind;
  static constexpr auto buffers = std::to_array<std::pair<std::string_view, StreamKind>>({
      {"N9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE", standard},
      {"N9__gnu_cxx13stdio_filebufIcSt11char_traitsIcEEE", standard},
      {"NSt3__111__stdoutbufIcEE", standard},
      {"St13basic_filebufIcSt11char_traitsIcEE", file},
      {"NSt3__113basic_filebufIcNS_11char_traitsIcEEEE", file},
      {"NSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEEE", string},
      {"NSt3__115basic_stringbufIcNS_11char_traitsIcEENS_9allocatorIcEEEE", string},
  });
  if (!is_classic_locale(member_at<const void*>(stream, to_base + (is_libcxx ? 48 : 208))))
    return other;
  StreamKind own = string;
  if (buffer != nullptr) {
    const auto* known =
        std::ranges::find(buffers, dynamic_type_of(buffer), [](const auto& entry) { return entry.first; });
    own = known != buffers.end() ? known->second : other;
  }
  return tied != nullptr ? std::max(own, kind_of_stream(tied, library)) : own;
}

bool has_own_random_state(const std::function<void()>& bring_back) {
  // Only `setstate` tells where the present state is, so switch to a spare one and back.
  static constinit std::array<std::int32_t, 2> spare{}; // The simplest kind of generator.
  static constinit std::atomic<const char*> of_library = nullptr;
  char* const state = setstate(reinterpret_cast<char*>(spare.data()));
  const bool is_own = state != of_library && !Definition(state).is_in("/libc.so");
  if (is_own) {
    const auto position = member_at<std::int32_t>(state, 0); // `setstate` has just saved it there.
    bring_back();
    std::memcpy(state, &position, sizeof position);
  } else {
    of_library = state;
  }
  setstate(state);
  return is_own;
}

} // namespace ferry::runtime
