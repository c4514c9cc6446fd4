// The calls that the plugin adds to host code, so that it never meets a stale copy of an array.
//
// A lazy launch leaves its arrays on the device. From then until it calls `ferry_v1_sync`, the thread must guard each
// access to memory: compare the addresses with a window, and call `ferry_v1_touch` if they fall outside. It must sync
// before it runs code that has no guards, and before another thread can learn what it has done. Staged data stays on
// the device through a sync, so a file that stages data guards every access. Calls of the functions in runtime.hpp need
// no guard for the arrays that they are given.
//
// But for the launch, these functions have no caller to report a failure to, so one that persists ends the process.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <array>
#include <csignal>

namespace ferry::abi {

/// What the host is about to do with a range of memory.
// NOLINTNEXTLINE(performance-enum-size): generated code passes it as a word.
enum class Touch : std::uint32_t {
  read,
  write,   ///< The host may write all of the range, a part of it, or none.
  discard, ///< All of the range is about to be overwritten.
  dispose, ///< All of the range is about to be freed, or to go out of scope.
};

/// Addresses that need no `ferry_v1_touch`. They are signed, so that a range may start below zero.
struct Window {
  std::int64_t begin, end;
};

/// A thread has this many windows for reading, then as many for writing and discarding, and as many for disposing.
inline constexpr std::uint32_t window_count = 128;
inline constexpr std::uint32_t window_kinds = 3;

constexpr std::uint32_t window_kind(Touch how) { return how == Touch::dispose ? 2 : how != Touch::read; }

// NOLINTNEXTLINE(performance-enum-size): generated code passes it as a word.
enum class StandardLibrary : std::uint32_t { libstdcxx, libcxx };

/// What a term does with a stack of floating-point numbers. Each result is rounded to the term's type.
enum class Arithmetic : std::uint8_t {
  constant, ///< Pushes the double whose bits the term has.
  operand,  ///< Pushes the number whose bits the operand at that position has.
  load,     ///< Pushes the number at the address that the operand at that position has.
  add,
  subtract,
  multiply,
  divide,
  multiply_add, ///< It rounds only once.
  negate,
  absolute,
  square_root,
  convert,
  store, ///< Only the runtime uses this and the next.
  end,
};

struct Term {
  Arithmetic op = Arithmetic::end;
  bool is_double = false;
  std::array<std::uint8_t, 6> unused{};
  std::uint64_t bits = 0;

  [[nodiscard]] std::size_t size() const { return is_double ? sizeof(double) : sizeof(float); }
};

inline constexpr std::size_t most_operands = 4;

using SignalHandler = void (*)(int);

#pragma GCC visibility push(default)
extern "C" {
Failure ferry_v1_launch_lazily(const Site* site, const DeviceId* device, const Domain* domain,
                               const void* root) noexcept;

/// Returns the calling thread's windows, which never move.
const Window* ferry_v1_windows() noexcept;
/// Makes a range safe to touch, and opens a window around it.
void ferry_v1_touch(std::int64_t begin, std::int64_t end, Touch how, std::uint32_t window) noexcept;
/// Makes a string safe to read, up to its zero.
void ferry_v1_touch_text(const char* text) noexcept;
/// Makes a buffer whose size is not known safe to write.
void ferry_v1_touch_buffer(void* buffer) noexcept;
/// Makes an object of the C++ library safe to change. A small one may be a string, so that includes what it points to.
void ferry_v1_touch_object(void* object, std::uint64_t bytes) noexcept;
/// Follows the allocation of a large block, which need not go to a device until the host has written it.
void ferry_v1_note_blank(const void* block, std::uint64_t bytes) noexcept;
/// These surround a call of MPI. `arguments` has a word for each.
void ferry_v1_before_mpi(const char* name, const void* function, const std::uint64_t* arguments) noexcept;
void ferry_v1_after_mpi(const char* name, const std::uint64_t* arguments) noexcept;
/// Disposes of a block whose size only its allocator knows. `deallocator` is the function that is about to free it.
void ferry_v1_discard_block(void* block, const void* deallocator) noexcept;
/// Precedes the store of an expression's value, whose terms are in postfix order. If that depends on a reduction's
/// result which is still on a device, the runtime may take the assignment over, and do it when the variable is needed.
/// It then returns true, and the caller skips the expression's loads and the store. None of them needs a guard before
/// this call.
bool ferry_v1_assign(const Term* terms, std::uint64_t count, void* to, std::uint64_t first, std::uint64_t second,
                     std::uint64_t third, std::uint64_t fourth) noexcept;
/// Follows a load through which another thread or process may have handed memory over.
void ferry_v1_observe(const void* address, std::uint64_t value) noexcept;

/// Waits for the thread's lazy launches, and copies nothing.
void ferry_v1_settle() noexcept;
/// Brings back what the thread's lazy launches have written, and leaves it on the devices too.
void ferry_v1_fetch() noexcept;
/// Brings back what the thread's lazy launches have written, and takes all their arrays off the devices.
void ferry_v1_sync() noexcept;

// Each of these precedes a library call that reaches no array unless the program has set it up to. If so, it syncs.
/// `function` is an `operator new` or an `operator delete`.
void ferry_v1_before_allocation(const void* function, const void* new_handler) noexcept;
/// A null `file` stands for `stdout`.
void ferry_v1_before_file_output(void* file) noexcept;
/// For input, and for output to a file that need not be a standard one.
void ferry_v1_before_file_use(void* file) noexcept;
void ferry_v1_before_stream_output(const void* stream, StandardLibrary library) noexcept;
void ferry_v1_before_random() noexcept;
/// Precedes an atomic or a volatile access, or the use of a lock or of a file.
void ferry_v1_before_sharing() noexcept;

// These stand in for the C library's functions. The handler then finds the arrays of every thread up to date.
int ferry_v1_sigaction(int signal, const struct sigaction* action, struct sigaction* previous) noexcept;
SignalHandler ferry_v1_signal(int signal, SignalHandler handler) noexcept;
SignalHandler ferry_v1_sysv_signal(int signal, SignalHandler handler) noexcept;
/// Brings the arrays up to date at the start of a function that other code may have installed as a handler. `details`
/// is null unless it takes a `siginfo_t`. If this returns true, the function must return at once, and will be called
/// again later.
bool ferry_v1_enter_handler(SignalHandler function, int signal, void* details, const void* return_address) noexcept;
}
#pragma GCC visibility pop

} // namespace ferry::abi
