#include "memory/pack.hpp"

#include "memory/packed_copies.hpp"

namespace ferry::runtime {

Pack::Pack(Device& device, Atlas atlas, std::uint64_t alignment, std::uint64_t spare, Label label)
    : device_(device), atlas_(std::move(atlas)), label_(label),
      memory_(allocate_for(device, label, atlas_.extent().size() + spare, alignment)) {}

const RangeSet* Pack::obstacles(abi::Touch how) const {
  if (how == abi::Touch::dispose)
    return nullptr;
  return how == abi::Touch::read ? &newer_ : &current_;
}

void Pack::expect_other_writers() {
  if (record_ != nullptr)
    return;
  fetch(atlas_.extent());
  record_.reset(new std::byte[atlas_.extent().size()]);
  current_ = {};
}

void Pack::send(HostRange packed) {
  for (HostRange part = current_.first_absent(packed); part.size() != 0; part = current_.first_absent(packed)) {
    upload_packed(device_, data(), atlas_, part, label_, record_.get());
    current_.add(part);
  }
}

bool Pack::mark_written(HostRange packed) {
  current_.add(packed);
  return newer_.add(packed);
}

void Pack::fetch(HostRange packed) {
  for (HostRange run = newer_.first_present(packed); run.size() != 0; run = newer_.first_present(packed)) {
    download_packed(device_, data(), atlas_, run, label_, record_.get());
    newer_.remove(run);
  }
}

void Pack::vacate(HostRange host, abi::Touch how, bool exactly) {
  if (!atlas_.meets(host, obstacles(how)))
    return;
  if (how >= abi::Touch::discard)
    for (const Atlas::Piece& piece : atlas_.overlapping(host))
      if (piece.host.overlaps(host))
        newer_.remove(piece.packed(piece.host.within(host)));
  if (how == abi::Touch::dispose) {
    // The host is probably freeing all the rows, and each would cost a call.
    const bool is_dying = ++friction.disposals > 64 + (atlas_.pieces().size() / 16) && newer_.is_empty();
    return is_dying ? clear() : evict(host);
  }

  HostRange part = atlas_.packed_hull(host, obstacles(how));
  // Many small discards would leave as many small copies for the next launch.
  if (!exactly && (how != abi::Touch::discard || friction.touches > 0))
    part = Friction::with_margin(part, friction.touches).within(atlas_.extent());
  ++friction.touches;
  fetch(part);
  if (how != abi::Touch::read)
    current_.remove(part);
}

void Pack::evict(HostRange host) {
  const std::span<const Atlas::Piece> pieces = atlas_.overlapping(host);
  if (atlas_.meets(host, &newer_))
    fetch(Friction::with_margin(atlas_.packed_hull(host, nullptr), friction.touches++).within(atlas_.extent()));
  for (const Atlas::Piece& piece : pieces)
    if (piece.host.size() != 0) {
      fetch(piece.packed(piece.host));
      atlas_.erase(piece);
      ++version_;
    }
}

void Pack::clear() {
  ++version_;
  atlas_ = {};
  memory_ = {};
  record_.reset();
  current_ = newer_ = {};
}

} // namespace ferry::runtime
