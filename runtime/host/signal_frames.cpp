#include "host/signal_frames.hpp"

#include <sys/syscall.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ferry::runtime {
namespace {

/// Whether `holds` is true of some frame of the stack, from the innermost outwards.
template <class Test> bool any_frame(Test holds) {
  std::pair search(holds, false);
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& [test, is_found] = *static_cast<decltype(search)*>(state);
        is_found = test(frame);
        return is_found ? _URC_NORMAL_STOP : _URC_NO_REASON;
      },
      &search);
  return search.second;
}

bool is_interrupted(_Unwind_Context* frame) {
  int by_signal = 0;
  _Unwind_GetIPInfo(frame, &by_signal);
  return by_signal != 0;
}

/// Whether a signal stopped the frame at the end of a system call that the program may have made in order to get it:
/// one that waits, sends a signal or unblocks one.
bool has_asked_for_signal(_Unwind_Context* frame) {
  constexpr int rax = 0;
  constexpr auto ended_by_signal = static_cast<_Unwind_Word>(-EINTR);
  const std::uintptr_t next = _Unwind_GetIP(frame);
  const std::uintptr_t function = _Unwind_GetRegionStart(frame);
  const std::string_view before(reinterpret_cast<const char*>(function), next - function);
  const auto ends_with_call = [&](int number) { // mov $number, %eax; syscall
    const std::array code{'\xb8', static_cast<char>(number), static_cast<char>(number >> 8), '\0', '\0', '\x0f',
                          '\x05'};
    return before.ends_with({code.data(), code.size()});
  };
  return function != 0 &&
         ((before.ends_with("\x0f\x05") && _Unwind_GetGR(frame, rax) == ended_by_signal) ||
          std::ranges::any_of(std::array{SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_sigprocmask},
                              ends_with_call));
}

} // namespace

bool ends_a_handler(const void* code) { // mov $SYS_rt_sigreturn, %rax; syscall
  return std::strncmp(static_cast<const char*>(code), "\x48\xc7\xc0\x0f", 4) == 0 &&
         std::memcmp(static_cast<const char*>(code) + 4, "\0\0\0\x0f\x05", 5) == 0;
}

ucontext_t* innermost_signal_context() {
  // The context lies just above the handler's return address, and so at the bottom of the frame before the stopped one.
  std::uintptr_t bottom = 0;
  const bool is_in_handler = any_frame([&](_Unwind_Context* frame) {
    if (is_interrupted(frame))
      return true;
    bottom = _Unwind_GetCFA(frame);
    return false;
  });
  return is_in_handler ? reinterpret_cast<ucontext_t*>(bottom) : nullptr;
}

bool is_stopped_by_surprise() {
  return any_frame([](_Unwind_Context* frame) { return is_interrupted(frame) && !has_asked_for_signal(frame); });
}

} // namespace ferry::runtime
