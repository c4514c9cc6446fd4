#include "memory/windows.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/thread_key.hpp"
#include "host/call_graph.hpp"

#include <sys/mman.h>

#include <cassert>
#include <memory>
#include <utility>

namespace ferry::runtime {
namespace {

constinit thread_local Windows* own_windows = nullptr;
constinit std::mutex window_list_mutex;
constinit Windows* window_list = nullptr;

constinit Windows::Staged* staged_sets = nullptr;
constinit std::atomic<bool> has_staged_data = false;

} // namespace

Windows& Windows::of_this_thread() {
  if (own_windows != nullptr) [[likely]]
    return *own_windows;
  static const ThreadKey key(end);
  void* memory = mmap(nullptr, sizeof(Windows), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    die("ferry: the host is out of memory");
  own_windows = new (memory) Windows;
  key.set(own_windows);
  const std::scoped_lock lock(window_list_mutex);
  own_windows->next_ = std::exchange(window_list, own_windows);
  return *own_windows;
}

Windows* Windows::if_made() { return own_windows; }

void Windows::end(void* windows) {
  const std::scoped_lock lock(window_list_mutex);
  Windows** link = &window_list;
  while (*link != windows)
    link = &(*link)->next_;
  *link = (*link)->next_;
  own_windows = nullptr;
  munmap(windows, sizeof(Windows));
}

bool Windows::is_anything_staged() { return has_staged_data.load(std::memory_order_relaxed); }

void Windows::change_staged(const std::function<bool(Staged&)>& change) noexcept {
  auto& sets = immortal<Staged>();
  const std::scoped_lock lock(window_list_mutex);
  for (Windows* thread = window_list; thread != nullptr; thread = thread->next_)
    thread->mutex_.lock();
  staged_sets = &sets;
  const bool have_grown = change(sets);
  has_staged_data = sets.at(abi::window_kind(abi::Touch::dispose)).overlaps(all_memory);
  set_gates_for_staged_data(has_staged_data);
  for (Windows* thread = window_list; thread != nullptr; thread = thread->next_) {
    if (have_grown)
      thread->close_locked();
    thread->mutex_.unlock();
  }
}

void Windows::forget_other_threads() {
  std::construct_at(&window_list_mutex);
  window_list = own_windows;
  if (own_windows != nullptr)
    own_windows->next_ = nullptr;
}

HostRange Windows::open(HostRange host, abi::Touch how, std::uint32_t number, HostRange limit) {
  assert(number < abi::window_count && "the plugin numbers windows within each kind");
  const std::scoped_lock lock(mutex_);
  if (staged_sets != nullptr) {
    const RangeSet& obstacles = staged_sets->at(abi::window_kind(how));
    if (obstacles.overlaps(host))
      return {};
    limit = limit.within(obstacles.gap_around(host));
  }
  are_open_ = true;
  opened_near(host, how) = {.range = limit, .closings = closings_};
  window(how, number) = {.begin = limit.begin == 0 ? INT64_MIN : static_cast<std::int64_t>(limit.begin),
                         .end = static_cast<std::int64_t>(limit.end)};
  return limit;
}

void Windows::close() {
  const std::scoped_lock lock(mutex_);
  close_locked();
}

void Windows::close_locked() {
  if (!std::exchange(are_open_, false))
    return;
  ++closings_;
  for (abi::Window& each : windows_) // The thread may be reading them, so each closes in one store.
    std::atomic_ref(each.end).store(0, std::memory_order_relaxed);
}

} // namespace ferry::runtime
