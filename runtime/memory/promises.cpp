#include "memory/promises.hpp"

#include <cassert>

namespace ferry::runtime {

Scalar* Promises::find(HostRange host) {
  const auto found = std::ranges::find(all_, host, &Promise::host);
  return found != all_.end() ? &found->value : nullptr;
}

HostRange Promises::gap_around(HostRange host) {
  HostRange gap = all_memory;
  if (all_.empty())
    hull_ = {};
  for (const Promise& promise : all_)
    if (promise.host.end <= host.begin)
      gap.begin = std::max(gap.begin, promise.host.end);
    else
      gap.end = std::min(gap.end, promise.host.begin);
  return gap;
}

void Promises::add(Device& device, HostRange host, Scalar value) {
  assert((all_.empty() || device_ == &device) && "those of another device have been kept");
  device_ = &device;
  hull_ = all_.empty() ? host : hull_.hull(host);
  if (Scalar* earlier = find(host))
    *earlier = std::move(value);
  else
    all_.push_back({.host = host, .value = std::move(value)});
}

void Promises::drop(HostRange host) {
  std::erase_if(all_, [&](const Promise& promise) { return host.contains(promise.host); });
}

void Promises::keep() {
  if (all_.empty())
    return;
  device_->backend().refuse_if_reset();
  for (const Promise& promise : all_)
    device_->scalars().request(promise.value);
  for (; !all_.empty(); all_.pop_back())
    device_->scalars().read(all_.back().value, all_.back().host);
}

} // namespace ferry::runtime
