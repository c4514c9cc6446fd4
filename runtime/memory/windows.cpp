#include "memory/windows.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/thread_key.hpp"
#include "host/call_graph.hpp"

#include <sys/mman.h>

#include <bit>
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
      thread->close_locked(all_memory, abi::Touch::read);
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
  move_to_gap(limit, how, number);
  opened_near(host, how) = {.range = limit, .closings = closings_};
  window(how, number) = {.begin = limit.begin == 0 ? INT64_MIN : static_cast<std::int64_t>(limit.begin),
                         .end = static_cast<std::int64_t>(limit.end)};
  return limit;
}

void Windows::close(HostRange obstacle, abi::Touch how) {
  const std::scoped_lock lock(mutex_);
  close_locked(obstacle, how);
}

void Windows::close_locked(HostRange obstacle, abi::Touch how) {
  closings_.store(closings_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  for (std::size_t k = gap_count_; k-- > 0;) {
    const Gap& gap = gaps_[k];
    if (!gap.range.overlaps(obstacle) || gap.kind < abi::window_kind(how))
      continue;
    abi::Window* const of_kind = &windows_[std::size_t{gap.kind} * abi::window_count];
    for (std::size_t word = 0; word < gap.windows.size(); ++word)
      for (std::uint64_t left = gap.windows[word]; left != 0; left &= left - 1)
        // The thread may be reading them, so each closes in one store.
        std::atomic_ref(of_kind[(64 * word) + std::countr_zero(left)].end).store(0, std::memory_order_relaxed);
    gaps_[k] = gaps_[--gap_count_];
  }
}

void Windows::move_to_gap(HostRange range, abi::Touch how, std::uint32_t number) {
  const std::uint64_t bit = std::uint64_t{1} << (number % 64);
  bool is_placed = false;
  for (std::size_t k = gap_count_; k-- > 0;) {
    Gap& gap = gaps_[k];
    if (gap.kind != abi::window_kind(how))
      continue;
    std::uint64_t& word = gap.windows[number / 64];
    is_placed |= gap.range == range;
    word = gap.range == range ? word | bit : word & ~bit;
    if (gap.windows == decltype(gap.windows){})
      gap = gaps_[--gap_count_];
  }
  if (!is_placed)
    (gaps_[gap_count_++] = {.range = range, .kind = abi::window_kind(how), .windows = {}}).windows[number / 64] = bit;
}

} // namespace ferry::runtime
