#include "memory/lazy_transfers.hpp"

#include "core/thread_key.hpp"
#include "host/pages.hpp"
#include "host/threads.hpp"
#include "memory/holdings.hpp"
#include "memory/windows.hpp"

#include <cassert>

namespace ferry::runtime {
namespace {

thread_local LazyTransfers* own = nullptr;

/// Owns each thread's `LazyTransfers`, until the thread ends.
class Threads {
public:
  LazyTransfers* add() {
    const std::scoped_lock lock(mutex_);
    LazyTransfers* added = all_.emplace_back(std::make_shared<LazyTransfers>()).get();
    key_.set(added);
    return added;
  }

  std::vector<std::shared_ptr<LazyTransfers>> all() {
    const std::scoped_lock lock(mutex_);
    return all_;
  }

private:
  void remove(const void* ended) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(all_, [&](const auto& thread) { return thread.get() == ended; });
  }

  ThreadKey key_{[](void* ended) {
    std::exchange(own, nullptr)->drop_parked_tables();
    immortal<Threads>().remove(ended);
  }};
  std::mutex mutex_;
  std::vector<std::shared_ptr<LazyTransfers>> all_;
};

} // namespace

LazyTransfers& LazyTransfers::of_this_thread() {
  if (own == nullptr) [[unlikely]]
    own = immortal<Threads>().add();
  return *own;
}

LazyTransfers* LazyTransfers::if_pending() { return own != nullptr && own->is_pending_ ? own : nullptr; }

bool LazyTransfers::make_room() {
  bool has_freed = false;
  for (const std::shared_ptr<LazyTransfers>& thread : immortal<Threads>().all())
    has_freed |= thread->empty_shelves();
  return has_freed;
}

void LazyTransfers::fetch_for_all_threads() {
  for (const std::shared_ptr<LazyTransfers>& thread : immortal<Threads>().all()) {
    const std::scoped_lock lock(thread->mutex_);
    thread->vacate_promises(all_memory, abi::Touch::read);
    for (Shelf& shelf : thread->shelves_)
      vacate(shelf, all_memory, abi::Touch::read, true);
  }
}

Shelf& LazyTransfers::shelf_for(Device& device) {
  assert(this == own && "only a thread itself puts arrays on its shelves");
  is_pending_ = true;
  for (Shelf& shelf : shelves_)
    if (&shelf.device() == &device)
      return shelf;
  return shelves_.emplace_back(device);
}

void LazyTransfers::vacate(Shelf& shelf, HostRange host, abi::Touch how, bool exactly) {
  if (!shelf.obstructs(host, how))
    return;
  const auto device_lock = shelf.device().acquire();
  shelf.vacate(host, how, exactly);
}

void LazyTransfers::vacate_promises(HostRange host, abi::Touch how) {
  if (how >= abi::Touch::discard)
    promises.drop(host);
  if (!promises.overlaps(host))
    return;
  const auto device_lock = promises.device()->acquire();
  promises.keep();
}

bool LazyTransfers::can_read_at_once(HostRange host) const {
  return !promises.overlaps(host) &&
         std::ranges::none_of(shelves_, [&](const Shelf& shelf) { return shelf.obstructs(host, abi::Touch::read); });
}

bool LazyTransfers::can_promise(Device& device, HostRange host) {
  return std::ranges::none_of(shelves_, [&](const Shelf& shelf) { return shelf.obstructs(host, abi::Touch::write); }) &&
         !immortal<Holdings>().overlaps(host) &&
         (is_in_callers_frames(host, host.data()) || !shelf_for(device).lies_in_shared_mapping(host.begin));
}

void LazyTransfers::promise(Device& device, HostRange host, Scalar value) {
  findings.blank.remove(host);
  if (promises.find(host) == nullptr)
    note_obstacle(host, abi::Touch::read);
  promises.add(device, host, std::move(value));
}

HostRange LazyTransfers::touch(HostRange host, abi::Touch how, bool is_roaming) {
  HostRange window = all_memory;
  if (!is_pending_)
    return window;
  if (how != abi::Touch::read) {
    // A host that writes some of a block tends to write all of it.
    for (HostRange run = findings.blank.first_present(host); run.size() != 0; run = findings.blank.first_present(host))
      findings.blank.remove(findings.blank.run_around(run.begin));
    window = findings.blank.gap_around(host);
  }
  const std::scoped_lock lock(mutex_);
  vacate_promises(host, how);
  window = window.within(promises.gap_around(host));
  for (Shelf& shelf : shelves_) {
    vacate(shelf, host, how, false);
    if (is_roaming)
      for (const HostRange nuisance : shelf.blame_neighbours(host, how))
        if (nuisance.size() != 0)
          vacate(shelf, nuisance, how == abi::Touch::read ? how : abi::Touch::write, true);
    if (is_roaming && shelf.scattered.blame_neighbours(host, how)) {
      const auto device_lock = shelf.device().acquire();
      shelf.scattered.remove_nuisances(how);
    }
    window = window.within(shelf.gap_around(host, how));
  }
  return window;
}

void LazyTransfers::read_elsewhere(HostRange host) {
  auto* found = std::ranges::find_if(readable_, [&](HostRange known) { return known.contains(host); });
  if (found == readable_.end())
    *--found = touch(host, abi::Touch::read);
  for (; found != readable_.begin(); --found)
    std::iter_swap(found, found - 1);
}

void LazyTransfers::note_blank(HostRange block) {
  findings.blank.add(block);
  note_obstacle(block, abi::Touch::write);
}

void LazyTransfers::adopt_blanks(Shelf& shelf, HostRange placed, bool is_written) {
  for (HostRange run = findings.blank.first_present(placed); run.size() != 0;
       run = findings.blank.first_present(placed)) {
    shelf.adopt(run, is_written);
    findings.blank.remove(run);
    note_obstacle(run, is_written ? abi::Touch::read : abi::Touch::write);
  }
}

bool LazyTransfers::holds_shared_mapping() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(shelves_, &Shelf::holds_shared_mapping);
}

void LazyTransfers::touch_exactly(HostRange host, abi::Touch how) {
  if (!is_pending_)
    return;
  if (how != abi::Touch::read)
    findings.blank.remove(host);
  const std::scoped_lock lock(mutex_);
  vacate_promises(host, how);
  for (Shelf& shelf : shelves_)
    vacate(shelf, host, how, true);
}

void LazyTransfers::evict(HostRange host) {
  touch_exactly(host, abi::Touch::write);
  const std::scoped_lock lock(mutex_);
  for (Shelf& shelf : shelves_)
    if (shelf.scattered.obstructs(host, abi::Touch::dispose)) {
      const auto device_lock = shelf.device().acquire();
      shelf.scattered.evict(host);
    }
}

void LazyTransfers::drop_parked_tables() {
  const std::scoped_lock lock(mutex_);
  for (Shelf& shelf : shelves_)
    if (!shelf.scattered.parked.empty()) {
      const auto device_lock = shelf.device().acquire();
      shelf.scattered.parked.clear();
    }
}

bool LazyTransfers::is_on_other_devices(const Device& device, HostRange host, bool writes) {
  const std::scoped_lock lock(mutex_);
  return promises.overlaps(host) || std::ranges::any_of(shelves_, [&](const Shelf& shelf) {
           return &shelf.device() != &device && shelf.obstructs(host, writes ? abi::Touch::write : abi::Touch::read);
         });
}

void LazyTransfers::vacate_other_devices(const Device& device, HostRange host, bool writes) {
  const std::scoped_lock lock(mutex_);
  if (promises.device() != &device)
    vacate_promises(all_memory, abi::Touch::read);
  for (Shelf& shelf : shelves_)
    if (&shelf.device() != &device)
      vacate(shelf, host, writes ? abi::Touch::write : abi::Touch::read, true);
}

std::uint64_t LazyTransfers::edition(HostRange host, bool as_on_host) {
  const auto lock = acquire();
  for (Shelf& shelf : shelves_)
    if (const std::uint64_t found = as_on_host && shelf.obstructs(host, abi::Touch::read) ? 0 : shelf.edition(host))
      return found;
  return 0;
}

bool LazyTransfers::holds(HostRange host, bool as_written) {
  const auto lock = acquire();
  return std::ranges::any_of(shelves_, [&](const Shelf& shelf) {
    return !shelf.lacks_some(host) && (!as_written || shelf.obstructs(host, abi::Touch::read));
  });
}

void LazyTransfers::settle() {
  const std::scoped_lock lock(mutex_);
  for (Shelf& shelf : shelves_)
    if (shelf.owes_wait) {
      const auto device_lock = shelf.device().acquire();
      shelf.device().queue().wait();
      shelf.owes_wait = false;
    }
}

void LazyTransfers::publish() {
  const std::scoped_lock lock(mutex_);
  for (Shelf& shelf : shelves_)
    if (shelf.holds_shared_mapping()) {
      const auto device_lock = shelf.device().acquire();
      shelf.fetch_shared_mappings();
    }
}

std::uint64_t LazyTransfers::guarded_stretch() {
  static constinit std::atomic<std::uint64_t> latest = 0;
  is_pending_ = true; // This makes the next sync end the stretch.
  return findings.stretch != 0 ? findings.stretch : findings.stretch = ++latest;
}

bool LazyTransfers::has_other_threads() {
  if (!findings.has_other_threads)
    findings.has_other_threads = runtime::has_other_threads();
  return *findings.has_other_threads;
}

void LazyTransfers::prepare_upload(HostRange placed) {
  note_obstacle(placed, abi::Touch::write);
  has_other_threads(); // `observe` must also count a thread that writes after this copy, and ends before it asks.
}

void LazyTransfers::prepare_upload(const Atlas& atlas, HostRange packed) {
  prepare_upload(atlas.hull());
  if (promises.overlaps(atlas.hull()))
    promises.keep();
  if (findings.blank.overlaps(atlas.hull()))
    atlas.for_each_in(
        packed, [&](std::size_t /*number*/, HostRange host, std::uint64_t /*offset*/) { findings.blank.remove(host); });
}

/// A device gets whole arrays, so it may hold elements that no launch has used, and that someone else has written
/// since. The load may be how the thread learns of that, so the shelves are emptied, unless it gave the same value as
/// last time.
void LazyTransfers::observe(const void* address, std::uint64_t value) {
  if (constexpr std::size_t most = 256; findings.observed.size() > most)
    findings.observed.clear();
  const auto [known, is_new] = findings.observed.try_emplace(address, value);
  if (!is_new && std::exchange(known->second, value) == value)
    return;
  if (!has_other_threads() && !holds_shared_mapping())
    return;
  findings.stretch = 0;
  empty_shelves();
}

bool LazyTransfers::empty_shelves() {
  const std::scoped_lock lock(mutex_);
  vacate_promises(all_memory, abi::Touch::read);
  bool has_freed = false;
  for (Shelf& shelf : shelves_) {
    if (shelf.is_empty() && !shelf.owes_wait && !shelf.owes_flush) {
      shelf.clear();
      continue;
    }
    has_freed |= !shelf.is_empty();
    const auto device_lock = shelf.device().acquire();
    if (shelf.owes_wait)
      shelf.device().queue().wait();
    shelf.device().queue().flush();
    shelf.vacate(all_memory, abi::Touch::read, true);
    shelf.clear();
    shelf.device().allocator().trim();
  }
  return has_freed;
}

void LazyTransfers::sync() {
  empty_shelves();
  is_pending_ = false;
  findings = {};
}

void LazyTransfers::sync_if_aliased() {
  if (findings.has_shared_rows || (!findings.new_shared_arrays.empty() &&
                                   std::ranges::any_of(std::exchange(findings.new_shared_arrays, {}), has_second_name)))
    sync();
}

void LazyTransfers::abandon() {
  const std::scoped_lock lock(mutex_);
  promises.drop(all_memory);
  for (Shelf& shelf : shelves_) {
    const auto device_lock = shelf.device().acquire();
    shelf.clear();
  }
  is_pending_ = false;
  findings = {};
}

void LazyTransfers::note_obstacle(HostRange obstacle, abi::Touch how) {
  for (HostRange& known : readable_)
    if (how == abi::Touch::read && known.overlaps(obstacle))
      known = {};
  if (Windows* windows = Windows::if_made())
    windows->avoid(obstacle, how);
}

} // namespace ferry::runtime
