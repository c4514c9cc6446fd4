#include "launch/mirror.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"

namespace ferry::runtime {

Mirror::Mirror(Device& device, const LeafGroup& group, const abi::CallSite& site)
    : device_(&device), group_(group), site_(&site) {
  // Keeping the host's offset within the alignment keeps every member aligned, whatever type a later launch sees.
  const std::uint64_t alignment = std::max<std::uint64_t>(group.alignment, alignof(std::max_align_t));
  memory_ = device.allocator().allocate(group.host.size(), alignment, group.host.begin % alignment);
  if (memory_.data() == nullptr)
    fail(location(site), ": ", device.name(), " is out of memory: '", group.first->name.spell(site.arguments),
         "' needs ", group.host.size(), " bytes, and Ferry holds ", device.allocator().bytes_in_use(), " there");
}

void Mirror::upload() const {
  device_->backend().upload(memory_.data(), group_.host.data(), group_.host.size());
  count_copy(device_->id(), Direction::to_device, group_.host.size(), group_.first->name, *site_);
}

void Mirror::download() const {
  device_->backend().download(group_.host.data(), memory_.data(), group_.host.size());
  count_copy(device_->id(), Direction::to_host, group_.host.size(), group_.first->name, *site_);
}

} // namespace ferry::runtime
