#include "memory/shelf.hpp"

#include "host/pages.hpp"

#include <cassert>
#include <ranges>

namespace ferry::runtime {

bool Shelf::place(HostRange part, HostRange room, std::uint64_t alignment, Label label) {
  const auto at = first_overlapping(part);
  if (at != arrays_.end() && at->second.mirror.host().contains(part) &&
      (reinterpret_cast<std::uintptr_t>(at->second.mirror.translate(part.begin)) - part.begin) % alignment == 0) {
    at->second.begin_use(label);
    return false;
  }
  try {
    return join(room, alignment, label, part.begin);
  } catch (const Failure& failure) {
    if (!failure.lacks_memory || room == part)
      throw;
  }
  return join(part, alignment, label, part.begin);
}

/// Ranges that overlap are joined into one array, so that a loop over them soon stops moving anything.
bool Shelf::join(HostRange host, std::uint64_t alignment, Label label, std::uintptr_t used) {
  scattered.evict(host);
  HostRange joined = host;
  const auto first = first_overlapping(host);
  auto last = first;
  for (; last != arrays_.end() && last->second.mirror.host().overlaps(host); ++last) {
    joined = joined.hull(last->second.mirror.host());
    alignment = std::max(alignment, last->second.mirror.alignment());
  }
  Array fresh{.mirror = Mirror(device_, joined, alignment, label), .is_shared = lies_in_shared_mapping(used)};
  for (auto& [end, old] : std::ranges::subrange(first, last)) {
    HostRange rest = old.mirror.host();
    if (old.twin) {
      fetch(old, rest);
      outdate(old, rest);
    }
    for (HostRange run = current_.first_present(rest); run.size() != 0; run = current_.first_present(rest)) {
      device_.copies().copy(fresh.mirror.translate(run.begin), old.mirror.translate(run.begin), run.size());
      fresh.is_used = true;
      rest.begin = run.end;
      if (rest.size() == 0)
        break;
    }
    fresh.is_shared |= old.is_shared;
  }
  for (auto at = first; at != last; ++moves_)
    at = erase(at);
  holds_shared_ |= fresh.is_shared;
  return arrays_.emplace(joined.end, std::move(fresh)).first->second.is_shared;
}

bool Shelf::lies_in_shared_mapping(std::uintptr_t address) {
  const HostRange page{.begin = address & -page_size, .end = (address & -page_size) + page_size};
  if (private_pages_.overlaps(page))
    return false;
  if (is_shared_mapping(address))
    return true;
  private_pages_.add(page);
  return false;
}

Shelf::Arrays::iterator Shelf::erase(Arrays::iterator array) {
  for (const std::size_t slot : array->second.slots)
    if (ready_[slot] == &array->second)
      ready_[slot] = nullptr;
  return arrays_.erase(array);
}

void Shelf::note_ready(HostRange part, HostRange written) {
  Array& array = first_overlapping(part)->second;
  if (array.twin || lacks_some(part))
    return;
  array.all_current = current_.run_around(part.begin).within(array.mirror.host());
  if (written.size() != 0)
    array.all_newer = newer_.run_around(written.begin).within(array.mirror.host());
  if (std::exchange(ready_[slot_of(part)], &array) == &array)
    return;
  if (Array*& oldest = ready_[array.slots.back()]; oldest == &array && array.slots.back() != slot_of(part))
    oldest = nullptr;
  std::ranges::rotate(array.slots, array.slots.end() - 1);
  array.slots.front() = slot_of(part);
}

HostRange Shelf::with_lead(HostRange placed, HostRange whole) {
  Array& array = first_overlapping(placed)->second;
  return array.is_shared || ++array.sendings <= Friction::few_moves
             ? placed
             : Friction::with_margin(placed, array.sendings).within(array.mirror.host()).within(whole);
}

std::array<HostRange, 2> Shelf::blame_neighbours(HostRange host, abi::Touch how) {
  const HostRange gap = obstacles(how).gap_around(host);
  std::array<HostRange, 2> found;
  for (std::size_t side = 0; const std::uintptr_t edge : {gap.begin - 1, gap.end})
    if (const auto at = arrays_.upper_bound(edge); at != arrays_.end()) {
      const HostRange whole = at->second.mirror.host();
      if (whole.begin <= edge && at->second.friction.is_worse_than_copying(whole.size()))
        found.at(side++) = whole;
    }
  return found;
}

Mirror& Shelf::mirror_of(HostRange placed) {
  assert(first_overlapping(placed) != arrays_.end() && "the range has been placed");
  return first_overlapping(placed)->second.mirror;
}

void Shelf::send(HostRange placed) {
  for (HostRange part = current_.first_absent(placed); part.size() != 0; part = current_.first_absent(placed)) {
    Array& array = first_overlapping(placed)->second;
    array.mirror.end_editions(part);
    if (std::exchange(array.is_used, true))
      array.mirror.upload(part);
    else
      array.mirror.upload_first(part);
    current_.add(part);
  }
}

void Shelf::adopt(HostRange placed, bool will_be_written) {
  first_overlapping(placed)->second.mirror.end_editions(placed);
  first_overlapping(placed)->second.is_used = true;
  current_.add(placed);
  if (will_be_written) // It then needs no twin.
    newer_.add(placed);
}

std::uint64_t Shelf::edition(HostRange host) {
  const auto at = first_overlapping(host);
  return at != arrays_.end() && at->second.mirror.host().contains(host) && !lacks_some(host)
             ? at->second.mirror.edition(host)
             : 0;
}

void Shelf::fetch_shared_mappings() {
  for (auto& [end, array] : arrays_)
    if (array.is_shared)
      fetch(array, array.mirror.host());
}

void Shelf::expect_sparse_writes(HostRange placed, std::size_t unit, bool others_may_write) {
  Array& array = first_overlapping(placed)->second;
  if (!others_may_write && !array.is_shared)
    return;
  array.all_newer = {};
  if (!array.twin)
    array.twin.emplace(array.mirror.host());
  array.twin->expect_unit(placed.begin % unit == 0 ? unit : 1);
  // Skip what is newer on the device. If that has no twin, a launch wrote all of it, so nobody else may write it.
  for (HostRange old = newer_.first_absent(placed); old.size() != 0;
       old = newer_.first_absent({.begin = old.end, .end = placed.end}))
    for (HostRange part = twinned_.first_absent(old); part.size() != 0; part = twinned_.first_absent(old)) {
      array.mirror.end_editions(part);
      array.is_used = true;
      array.twin->upload(array.mirror, part);
      current_.add(part);
      twinned_.add(part);
    }
}

bool Shelf::mark_written(HostRange placed, bool is_dense) {
  Array& array = first_overlapping(placed)->second;
  array.mirror.end_editions(placed);
  array.is_used = true;
  if (is_dense)
    twinned_.remove(placed);
  current_.add(placed);
  return newer_.add(placed);
}

void Shelf::fetch(Array& array, HostRange part) {
  array.all_newer = {};
  for (HostRange run = newer_.first_present(part); run.size() != 0; run = newer_.first_present(part)) {
    const HostRange twinned = twinned_.first_present(run);
    if (array.twin && twinned.size() != 0)
      array.twin->download(array.mirror, run = twinned);
    else
      array.mirror.download(run);
    newer_.remove(run);
  }
}

void Shelf::outdate(Array& array, HostRange part) {
  array.all_current = {};
  array.sendings = 0;
  current_.remove(part);
  twinned_.remove(part);
}

void Shelf::vacate(HostRange host, abi::Touch how, bool exactly) {
  if (!scattered.is_empty())
    scattered.vacate(host, how, exactly);
  const bool is_dead = how == abi::Touch::discard || how == abi::Touch::dispose;
  for (auto at = first_overlapping(host); at != arrays_.end() && at->second.mirror.host().overlaps(host);) {
    Array& array = at->second;
    const HostRange whole = array.mirror.host();
    HostRange part = host.within(whole);
    if (!obstacles(how).overlaps(part)) {
      ++at;
      continue;
    }
    if (is_dead)
      newer_.remove(part);
    // Many small discards would leave as many small copies for the next launch.
    if (!exactly && (!is_dead || array.friction.touches > 0) && part != whole)
      part = Friction::with_margin(part, array.friction.touches).within(whole);
    ++array.friction.touches;
    ++moves_;
    fetch(array, part);
    if (how != abi::Touch::read)
      outdate(array, part);
    at = current_.overlaps(whole) ? std::next(at) : erase(at);
  }
}

void Shelf::evict(HostRange host) {
  scattered.evict(host);
  for (auto at = first_overlapping(host); at != arrays_.end() && at->second.mirror.host().overlaps(host); ++moves_) {
    fetch(at->second, at->second.mirror.host());
    outdate(at->second, at->second.mirror.host());
    at = erase(at);
  }
}

void Shelf::drop_unfilled() {
  for (auto at = arrays_.begin(); at != arrays_.end();)
    at = current_.overlaps(at->second.mirror.host()) ? std::next(at) : erase(at);
}

void Shelf::clear() {
  for (auto at = arrays_.begin(); at != arrays_.end();)
    at = erase(at);
  scattered.clear();
  current_ = newer_ = twinned_ = private_pages_ = {};
  holds_shared_ = false;
  owes_wait = owes_flush = false;
}

} // namespace ferry::runtime
