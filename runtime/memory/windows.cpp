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

std::uint64_t bit_of(std::uint32_t window) { return std::uint64_t{1} << (window % 64); }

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
      thread->avoid_locked(all_memory, abi::Touch::read);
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
  const std::uint32_t kind = abi::window_kind(how);
  leave_gap(kind, number);
  Members alone{};
  alone[number / 64] = bit_of(number);
  join_gap({.range = limit, .kind = kind, .members = alone});
  anchors_[kind][number] = host.begin;
  opened_near(host, how) = {.range = limit, .obstacles_added = obstacles_added_};
  window(kind, number) = {.begin = limit.begin == 0 ? INT64_MIN : static_cast<std::int64_t>(limit.begin),
                          .end = static_cast<std::int64_t>(limit.end)};
  return limit;
}

void Windows::avoid(HostRange obstacle, abi::Touch how) {
  const std::scoped_lock lock(mutex_);
  avoid_locked(obstacle, how);
}

void Windows::avoid_locked(HostRange obstacle, abi::Touch how) {
  obstacles_added_.store(obstacles_added_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  // The gaps that take this one's place have been looked at, or keep clear of the obstacle.
  for (std::size_t k = gap_count_; k-- > 0;)
    if (gaps_[k].range.overlaps(obstacle) && gaps_[k].kind >= abi::window_kind(how))
      split(std::exchange(gaps_[k], gaps_[--gap_count_]), obstacle);
}

void Windows::split(const Gap& gap, HostRange obstacle) {
  Gap below{.range = {.begin = gap.range.begin, .end = obstacle.begin}, .kind = gap.kind};
  Gap above{.range = {.begin = obstacle.end, .end = gap.range.end}, .kind = gap.kind};
  for (std::uint32_t word = 0; word < gap.members.size(); ++word)
    for (std::uint64_t left = gap.members[word]; left != 0; left &= left - 1) {
      const std::uint32_t number = (64 * word) + std::countr_zero(left);
      // The thread may be reading its windows, so each changes in one store.
      const auto store = [](std::int64_t& bound, std::uintptr_t address) {
        std::atomic_ref(bound).store(static_cast<std::int64_t>(address), std::memory_order_relaxed);
      };
      abi::Window& open = window(gap.kind, number);
      if (const std::uintptr_t anchor = anchors_[gap.kind][number]; anchor < obstacle.begin) {
        store(open.end, obstacle.begin);
        below.members[word] |= bit_of(number);
      } else if (anchor >= obstacle.end) {
        store(open.begin, obstacle.end);
        above.members[word] |= bit_of(number);
      } else {
        store(open.end, 0);
      }
    }
  for (const Gap* side : {&below, &above})
    if (side->members != Members{})
      join_gap(*side);
}

void Windows::leave_gap(std::uint32_t kind, std::uint32_t number) {
  if (window(kind, number).end == 0)
    return;
  Gap& gap = *std::ranges::find_if(
      gaps_, [&](const Gap& some) { return (some.members[number / 64] & bit_of(number)) != 0 && some.kind == kind; });
  gap.members[number / 64] &= ~bit_of(number);
  if (gap.members == Members{})
    gap = gaps_[--gap_count_];
}

void Windows::join_gap(const Gap& added) {
  for (Gap& gap : std::span(gaps_).first(gap_count_))
    if (gap.range == added.range && gap.kind == added.kind) {
      std::ranges::transform(gap.members, added.members, gap.members.begin(), std::bit_or());
      return;
    }
  gaps_[gap_count_++] = added;
}

} // namespace ferry::runtime
