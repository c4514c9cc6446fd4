#include "core/own_stack.hpp"

#include "core/failure.hpp"
#include "core/thread_key.hpp"

#include <fpu_control.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include <cfenv>
#include <cstdint>

// AddressSanitizer, where the program has it, must hear of each change of stack.
[[gnu::weak]] void begin_stack_change(void** fake_frames, const void* bottom,
                                      std::size_t size) __asm__("__sanitizer_start_switch_fiber");
[[gnu::weak]] void end_stack_change(void* fake_frames, const void** old_bottom,
                                    std::size_t* old_size) __asm__("__sanitizer_finish_switch_fiber");

namespace ferry::runtime {
namespace {

constexpr std::size_t own_stack_size = std::size_t{8} << 20, own_guard_size = std::size_t{1} << 20;

/// Gives a scope the default floating-point environment. `fegetenv` and `fesetenv` would add a tenth to a launch, so
/// the usual case only reads the registers.
class DefaultFloatingPoint {
public:
  DefaultFloatingPoint() {
    fpu_control_t x87_control = 0;
    _FPU_GETCW(x87_control);
    is_unusual_ = (sse_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK || x87_control != _FPU_DEFAULT;
    if (is_unusual_) [[unlikely]] {
      std::fegetenv(&whole_);
      std::fesetenv(FE_DFL_ENV);
    }
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

  ~DefaultFloatingPoint() {
    if (is_unusual_) [[unlikely]] {
      std::fesetenv(&whole_);
      return;
    }
    if (const int raised = x87_flags() & ~x87_flags_; raised != 0) [[unlikely]]
      std::feclearexcept(raised);
    if (_mm_getcsr() != sse_)
      _mm_setcsr(sse_);
  }

private:
  static int x87_flags() {
    std::uint16_t status = 0; // NOLINT(misc-const-correctness): the instruction writes it.
    __asm__ volatile("fnstsw %0" : "=a"(status));
    return status & FE_ALL_EXCEPT;
  }

  unsigned sse_ = _mm_getcsr();
  int x87_flags_ = x87_flags();
  bool is_unusual_;
  std::fenv_t whole_{};
};

struct OwnStack {
  std::byte* bottom = nullptr;
  bool is_in_use = false;
};
thread_local OwnStack own_stack;

std::byte* map_own_stack() {
  static const ThreadKey key([](void* mapping) {
    own_stack = {};
    munmap(mapping, own_guard_size + own_stack_size);
  });
  void* mapping = mmap(nullptr, own_guard_size + own_stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    fail("the host has no room for a stack of ", own_stack_size, " bytes");
  mprotect(mapping, own_guard_size, PROT_NONE);
  key.set(mapping);
  return static_cast<std::byte*>(mapping) + own_guard_size;
}

struct StackCall {
  void (*function)(const void*);
  const void* argument;
  void* fake_frames = nullptr;
  std::optional<Failure> failure;

  static void run(StackCall* call) {
    const void* callers_bottom = nullptr;
    std::size_t callers_size = 0;
    if (&end_stack_change != nullptr)
      end_stack_change(call->fake_frames, &callers_bottom, &callers_size);
    call->failure = try_to([&] { call->function(call->argument); });
    if (&begin_stack_change != nullptr)
      begin_stack_change(&call->fake_frames, callers_bottom, callers_size);
  }
};

/// Calls `run(call)` on the stack that ends at `top`. `swapcontext` would make two system calls to do that. The frame
/// pointer lets a debugger walk back to the caller's stack.
[[gnu::naked]] void call_at(StackCall* /*call*/, void (* /*run*/)(StackCall*), std::byte* /*top*/) {
  __asm__(R"(
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret)");
}

} // namespace

bool has_default_arithmetic() { return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK; }

void on_own_stack(void (*function)(const void*), const void* argument) {
  OwnStack& stack = own_stack;
  if (stack.is_in_use)
    return function(argument);
  if (stack.bottom == nullptr) [[unlikely]]
    stack.bottom = map_own_stack();

  const DefaultFloatingPoint environment;
  StackCall call{.function = function, .argument = argument};
  stack.is_in_use = true;
  if (&begin_stack_change != nullptr)
    begin_stack_change(&call.fake_frames, stack.bottom, own_stack_size);
  call_at(&call, StackCall::run, stack.bottom + own_stack_size);
  if (&end_stack_change != nullptr)
    end_stack_change(call.fake_frames, nullptr, nullptr);
  stack.is_in_use = false;
  if (call.failure) [[unlikely]]
    throw std::move(*call.failure);
}

} // namespace ferry::runtime
