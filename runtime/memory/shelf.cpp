#include "memory/shelf.hpp"

namespace ferry::runtime {
namespace {

/// A few touches move a page each. More of them suggest a sweep, for which each copy's latency would add up.
HostRange with_margin(HostRange host, unsigned touches) {
  constexpr unsigned few = 16;
  constexpr unsigned page_bits = 12;
  const std::uintptr_t mask = (std::uintptr_t{1} << std::min(page_bits + (touches - std::min(touches, few)), 40U)) - 1;
  return {.begin = host.begin & ~mask, .end = (host.end + mask) & ~mask};
}

} // namespace

void Shelf::place(HostRange host, std::uint64_t alignment, Label label) {
  auto at = first_overlapping(host);
  if (at != arrays_.end() && at->second.mirror.host().contains(host) &&
      (reinterpret_cast<std::uintptr_t>(at->second.mirror.translate(host.begin)) - host.begin) % alignment == 0) {
    at->second.mirror.label = label;
    at->second.touches = 0;
    return;
  }
  // Windows that overlap share one place for all of them, so that a loop over them soon stops moving anything.
  HostRange joined = host;
  for (; at != arrays_.end() && at->second.mirror.host().overlaps(host); at = arrays_.erase(at)) {
    const Mirror& old = at->second.mirror;
    fetch(old, old.host());
    current_.remove(old.host());
    joined = joined.hull(old.host());
    alignment = std::max(alignment, old.alignment());
  }
  arrays_.emplace(joined.end, Array{.mirror = Mirror(device_, joined, alignment, label)});
}

std::byte* Shelf::translate(HostRange placed) {
  return first_overlapping(placed)->second.mirror.translate(placed.begin);
}

void Shelf::send(HostRange placed) {
  for (HostRange part = current_.first_absent(placed); part.size() != 0; part = current_.first_absent(placed)) {
    Array& array = first_overlapping(placed)->second;
    array.mirror.end_edition();
    if (std::exchange(array.is_used, true))
      array.mirror.upload(part);
    else
      array.mirror.upload_first(part);
    current_.add(part);
  }
}

std::uint64_t Shelf::edition(HostRange host) {
  const auto at = first_overlapping(host);
  return at != arrays_.end() && at->second.mirror.host().contains(host) && !lacks_some(host)
             ? at->second.mirror.edition()
             : 0;
}

bool Shelf::mark_written(HostRange placed) {
  Array& array = first_overlapping(placed)->second;
  array.mirror.end_edition();
  array.is_used = true;
  current_.add(placed);
  return newer_.add(placed);
}

void Shelf::fetch(const Mirror& mirror, HostRange part) {
  for (HostRange run = newer_.first_present(part); run.size() != 0; run = newer_.first_present(part)) {
    mirror.download(run);
    newer_.remove(run);
  }
}

void Shelf::release(HostRange host, abi::Touch how, bool exactly) {
  for (auto at = first_overlapping(host); at != arrays_.end() && at->second.mirror.host().overlaps(host);) {
    auto& [mirror, touches, is_used] = at->second;
    HostRange part = host.within(mirror.host());
    if (!obstacles(how).overlaps(part)) {
      ++at;
      continue;
    }
    if (how == abi::Touch::discard)
      newer_.remove(part);
    // Many small discards would leave as many small copies for the next launch.
    if (!exactly && (how != abi::Touch::discard || touches > 0) && part != mirror.host())
      part = with_margin(part, touches).within(mirror.host());
    ++touches;
    fetch(mirror, part);
    if (how != abi::Touch::read)
      current_.remove(part);
    at = current_.overlaps(mirror.host()) ? std::next(at) : arrays_.erase(at);
  }
}

void Shelf::drop_unfilled() {
  std::erase_if(arrays_, [&](const auto& array) { return !current_.overlaps(array.second.mirror.host()); });
}

void Shelf::clear() {
  arrays_.clear();
  current_ = newer_ = {};
  owes_wait = false;
}

} // namespace ferry::runtime
