// The exported functions of ferry/abi/lazy.hpp, except the launch, which is in api.cpp.

#include "host/libraries.hpp"
#include "host/signals.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"
#include "memory/windows.hpp"

#include <malloc.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

using namespace ferry::runtime;

namespace ferry::abi {
namespace {

/// The window that the runtime opens for touches that come with none. Some guards of the program's share it.
constexpr std::uint32_t spare_window = window_count - 1;

/// Runs `work`, and ends the process if it keeps failing. It does nothing for code of the program's that the runtime
/// itself has called, such as an `operator new`, since the runtime may hold locks then.
void assist(const auto& work) noexcept {
  const InsideRuntime inside;
  if (!inside.is_nested())
    insist(work);
}

void if_pending(const auto& work) noexcept {
  if (LazyTransfers* lazy = LazyTransfers::if_pending())
    assist([&] { work(*lazy); });
}

/// Makes the range safe to touch. Returns a range around it that may be touched in the same way.
HostRange clear_way(HostRange host, Touch how, std::uint32_t window) {
  LazyTransfers* lazy = LazyTransfers::if_pending();
  const HostRange opened =
      Windows::of_this_thread().open(host, how, window, lazy != nullptr ? lazy->touch(host, how) : all_memory);
  if (opened.size() != 0)
    return opened;
  immortal<Holdings>().serve(host, how);
  return host;
}

void touch(HostRange host, Touch how, std::uint32_t window) {
  if (Windows* windows = Windows::if_made(); windows == nullptr || !windows->has_allowed(host, how, window))
    assist([&] { clear_way(host, how, window); });
}

bool has_obstacles() { return LazyTransfers::if_pending() != nullptr || Windows::is_anything_staged(); }

/// Installs a handler as `signal` does, and returns the one that was there.
SignalHandler install_simply(int signal, SignalHandler handler, int flags) {
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  if (handler == SIG_ERR)
    return errno = EINVAL, SIG_ERR;
  return install_handler(signal, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

} // namespace

extern "C" {

const Window* ferry_v1_windows() noexcept {
  static constexpr std::array<Window, std::size_t{window_kinds} * window_count> closed{};
  if (Windows::if_made() == nullptr) [[unlikely]]
    if (const InsideRuntime inside; !inside.is_nested())
      Windows::of_this_thread();
  const Windows* windows = Windows::if_made();
  return windows != nullptr ? windows->data() : closed.data();
}

void ferry_v1_touch(std::int64_t begin, std::int64_t end, Touch how, std::uint32_t window) noexcept {
  begin = std::max<std::int64_t>(begin, 0);
  if (begin < end)
    touch({.begin = static_cast<std::uintptr_t>(begin), .end = static_cast<std::uintptr_t>(end)}, how, window);
}

void ferry_v1_touch_text(const char* text) noexcept {
  if (text != nullptr && has_obstacles())
    assist([&] {
      for (std::size_t length = 0, room = 0; length == room; text += length) {
        const HostRange next = HostRange::at(text, 1);
        room = clear_way(next, Touch::read, spare_window).end - next.begin;
        length = strnlen(text, room);
      }
    });
}

void ferry_v1_discard_block(void* block, const void* deallocator) noexcept {
  if (block == nullptr || !has_obstacles())
    return;
  const bool can_measure = is_standard_allocation(deallocator);
  if (!can_measure)
    ferry_v1_sync();
  if (const std::size_t size = can_measure ? malloc_usable_size(block) : 1; size != 0)
    touch(HostRange::at(block, size), Touch::dispose, spare_window);
}

void ferry_v1_observe(const void* address, std::uint64_t value) noexcept {
  if_pending([&](LazyTransfers& lazy) { lazy.observe(address, value); });
}

void ferry_v1_settle() noexcept { if_pending(std::mem_fn(&LazyTransfers::settle)); }

void ferry_v1_sync() noexcept { if_pending(std::mem_fn(&LazyTransfers::sync)); }

void ferry_v1_before_allocation(const void* function, const void* new_handler) noexcept {
  if (LazyTransfers::if_pending() != nullptr && (new_handler != nullptr || !is_standard_allocation(function)))
    ferry_v1_sync();
}

void ferry_v1_before_file_output(void* file) noexcept {
  if_pending([&](LazyTransfers& lazy) {
    // A file with no descriptor writes to memory, or calls the program.
    fileno(file != nullptr ? static_cast<std::FILE*>(file) : stdout) >= 0 ? lazy.publish() : lazy.sync();
  });
}

void ferry_v1_before_stream_output(const void* stream, StandardLibrary library) noexcept {
  if_pending([&](LazyTransfers& lazy) { is_plain_stream(stream, library) ? lazy.publish() : lazy.sync(); });
}

void ferry_v1_before_random() noexcept {
  if_pending([&](LazyTransfers& lazy) {
    const auto bring_back = [&] { insist([&] { lazy.sync(); }); };
    if (!lazy.findings.has_librarys_random_state && !has_own_random_state(bring_back))
      lazy.findings.has_librarys_random_state = true;
  });
}

int ferry_v1_sigaction(int signal, const struct sigaction* action, struct sigaction* previous) noexcept {
  return install_handler(signal, action, previous);
}

// These are the flags that signal(2) gives for each.
SignalHandler ferry_v1_signal(int signal, SignalHandler handler) noexcept {
  return install_simply(signal, handler, SA_RESTART);
}

SignalHandler ferry_v1_sysv_signal(int signal, SignalHandler handler) noexcept {
  return install_simply(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

bool ferry_v1_enter_handler(SignalHandler function, int signal, void* details, const void* return_address) noexcept {
  return enter_possible_handler({.function = function, .takes_details = details != nullptr}, signal,
                                static_cast<siginfo_t*>(details), return_address);
}

} // extern "C"
} // namespace ferry::abi
