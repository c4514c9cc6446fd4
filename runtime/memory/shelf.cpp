#include "memory/shelf.hpp"

#include "host/pages.hpp"

#include <cassert>
#include <ranges>

namespace ferry::runtime {
namespace {

/// Widens a touch. The first few move a page each. More suggest a sweep, in which the latency of small copies would add
/// up, so the margin then doubles each time.
HostRange with_margin(HostRange host, unsigned touches) {
  constexpr unsigned few = 16;
  constexpr unsigned page_bits = 12;
  const std::uintptr_t mask = (std::uintptr_t{1} << std::min(page_bits + (touches - std::min(touches, few)), 40U)) - 1;
  return {.begin = host.begin & ~mask, .end = (host.end + mask) & ~mask};
}

} // namespace

bool Shelf::place(HostRange part, HostRange room, std::uint64_t alignment, Label label) {
  const auto at = first_overlapping(part);
  if (at != arrays_.end() && at->second.mirror.host().contains(part) &&
      (reinterpret_cast<std::uintptr_t>(at->second.mirror.translate(part.begin)) - part.begin) % alignment == 0) {
    at->second.mirror.label = label;
    at->second.touches = 0;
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
  HostRange joined = host;
  const auto first = first_overlapping(host);
  auto last = first;
  for (; last != arrays_.end() && last->second.mirror.host().overlaps(host); ++last) {
    joined = joined.hull(last->second.mirror.host());
    alignment = std::max(alignment, last->second.mirror.alignment());
  }
  Array fresh{.mirror = Mirror(device_, joined, alignment, label), .is_shared = is_shared_mapping(used)};
  for (auto& [end, old] : std::ranges::subrange(first, last)) {
    HostRange rest = old.mirror.host();
    if (old.twin) {
      fetch(old, rest);
      outdate(rest);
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
  arrays_.erase(first, last);
  holds_shared_ |= fresh.is_shared;
  return arrays_.emplace(joined.end, std::move(fresh)).first->second.is_shared;
}

const Mirror& Shelf::mirror_of(HostRange placed) {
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
  for (HostRange run = newer_.first_present(part); run.size() != 0; run = newer_.first_present(part)) {
    const HostRange twinned = twinned_.first_present(run);
    if (array.twin && twinned.size() != 0)
      array.twin->download(array.mirror, run = twinned);
    else
      array.mirror.download(run);
    newer_.remove(run);
  }
}

void Shelf::outdate(HostRange part) {
  current_.remove(part);
  twinned_.remove(part);
}

void Shelf::vacate(HostRange host, abi::Touch how, bool exactly) {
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
    if (!exactly && (!is_dead || array.touches > 0) && part != whole)
      part = with_margin(part, array.touches).within(whole);
    ++array.touches;
    fetch(array, part);
    if (how != abi::Touch::read)
      outdate(part);
    at = current_.overlaps(whole) ? std::next(at) : arrays_.erase(at);
  }
}

void Shelf::drop_unfilled() {
  std::erase_if(arrays_, [&](const auto& array) { return !current_.overlaps(array.second.mirror.host()); });
}

void Shelf::clear() {
  arrays_.clear();
  current_ = newer_ = twinned_ = {};
  holds_shared_ = false;
  owes_wait = false;
}

} // namespace ferry::runtime
