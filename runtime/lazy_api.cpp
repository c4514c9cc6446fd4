// The exported functions of ferry/abi/lazy.hpp and ferry/abi/host_code.hpp, except the launch, which is in api.cpp.

#include "host/call_graph.hpp"
#include "host/declared.hpp"
#include "host/libraries.hpp"
#include "host/signals.hpp"
#include "launch/parts.hpp"
#include "memory/assignments.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"
#include "memory/windows.hpp"

#include <malloc.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <sys/stat.h>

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
  Windows& windows = Windows::of_this_thread();
  const bool is_roaming = window != spare_window && windows.is_open(how, window);
  const HostRange opened =
      windows.open(host, how, window, lazy != nullptr ? lazy->touch(host, how, is_roaming) : all_memory);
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

void ferry_v1_touch_buffer(void* buffer) noexcept {
  if (!has_obstacles())
    return;
  const HostRange first = HostRange::at(buffer, 1);
  HostRange array;
  assist([&] { array = known_array_around(first.begin); });
  if (array.size() == 0)
    ferry_v1_sync();
  touch({.begin = first.begin, .end = std::max(array.end, first.end)}, Touch::write, spare_window);
}

void ferry_v1_touch_object(void* object, std::uint64_t bytes) noexcept {
  if (!has_obstacles())
    return;
  touch(HostRange::at(object, bytes), Touch::write, spare_window);
  if (bytes != 24 && bytes != 32)
    return;
  // The strings of libstdc++ start with their pointer and their size, and the long ones of libc++ end with them.
  std::array<std::uintptr_t, 3> words{};
  std::memcpy(words.data(), object, sizeof words);
  const std::uintptr_t text = words.at(bytes == 32 ? 0 : 2);
  if ((bytes == 32 || words[0] % 2 != 0) && text < all_memory.end / 2 && words[1] < all_memory.end / 2)
    touch({.begin = text, .end = text + words[1] + 1}, Touch::write, spare_window);
}

void ferry_v1_note_blank(const void* block, std::uint64_t bytes) noexcept {
  if (block != nullptr)
    if_pending([&](LazyTransfers& lazy) { lazy.note_blank(HostRange::at(block, bytes)); });
}

void ferry_v1_before_mpi(const char* name, const void* function, const std::uint64_t* arguments) noexcept {
  if (!has_obstacles())
    return;
  assist([&] {
    LazyTransfers& lazy = LazyTransfers::of_this_thread();
    const auto clear = [&](HostRange host, Touch how) {
      if (host.size() != 0) {
        lazy.touch_exactly(host, how);
        immortal<Holdings>().serve(host, how);
      }
    };
    if (!find_mpi_touches(name, function, arguments, lazy.findings.requests, std::cref(clear)) ||
        lazy.holds_shared_mapping())
      lazy.sync();
  });
}

void ferry_v1_after_mpi(const char* name, const std::uint64_t* arguments) noexcept {
  assist([&] {
    LazyTransfers& lazy = LazyTransfers::of_this_thread();
    lazy.guarded_stretch(); // Unguarded code could reuse the request's number, so the next sync must forget it.
    note_mpi_request(name, arguments, lazy.findings.requests);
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

bool ferry_v1_assign(const Term* terms, std::uint64_t count, void* to, std::uint64_t first, std::uint64_t second,
                     std::uint64_t third, std::uint64_t fourth) noexcept {
  const Assignment assignment{.terms = {terms, count}, .to = to, .operands = {first, second, third, fourth}};
  LazyTransfers* lazy = LazyTransfers::if_pending();
  bool is_put_off = false;
  if (lazy != nullptr && assignment.may_involve(lazy->promises) && has_default_arithmetic())
    assist([&] { is_put_off = put_off(assignment, *lazy); });
  return is_put_off;
}

void ferry_v1_observe(const void* address, std::uint64_t value) noexcept {
  if_pending([&](LazyTransfers& lazy) { lazy.observe(address, value); });
}

void ferry_v1_settle() noexcept { if_pending(std::mem_fn(&LazyTransfers::settle)); }

void ferry_v1_fetch() noexcept {
  if_pending([](LazyTransfers& lazy) {
    lazy.settle();
    lazy.touch_exactly(all_memory, Touch::read);
  });
}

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

void ferry_v1_before_file_use(void* file) noexcept {
  if_pending([&](LazyTransfers& lazy) {
    // A file may be mapped, and a pipe may lead to another thread.
    const int descriptor = file != nullptr ? fileno(static_cast<std::FILE*>(file)) : -1;
    struct stat about{};
    if (descriptor < 0 || lazy.holds_shared_mapping() ||
        (lazy.has_other_threads() && (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode))))
      lazy.sync();
  });
}

void ferry_v1_before_sharing() noexcept {
  if_pending([](LazyTransfers& lazy) {
    if (lazy.has_other_threads() || lazy.holds_shared_mapping())
      lazy.sync();
  });
}

void ferry_v1_before_stream_output(const void* stream, StandardLibrary library) noexcept {
  if_pending([&](LazyTransfers& lazy) {
    const StreamKind kind = kind_of_stream(stream, library);
    if (kind == StreamKind::other || (kind == StreamKind::file && lazy.holds_shared_mapping()))
      lazy.sync();
    else if (kind != StreamKind::string)
      lazy.publish();
  });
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

void ferry_v1_add_host_code(const HostCode* code) noexcept {
  add_globals({code->globals, code->global_count});
  add_host_code(*code);
}

void ferry_v1_remove_host_code(const HostCode* code) noexcept {
  remove_host_code(*code);
  if (!is_forked())
    remove_globals({code->globals, code->global_count});
}

const void* ferry_v1_callee(const void* function, bool only_reads) noexcept {
  if (const void* copy = lazy_copy_of(function))
    return copy;
  only_reads ? ferry_v1_fetch() : ferry_v1_sync();
  return function;
}

bool ferry_v1_is_idle() noexcept { return !has_obstacles(); }

void ferry_v1_begin_local(const void* start, std::uint64_t bytes) noexcept { begin_local(HostRange::at(start, bytes)); }
void ferry_v1_end_local(const void* start) noexcept { end_local(reinterpret_cast<std::uintptr_t>(start)); }
void ferry_v1_forget_locals() noexcept { forget_locals(); }

} // extern "C"
} // namespace ferry::abi
