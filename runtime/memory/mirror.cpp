#include "memory/mirror.hpp"

#include "core/failure.hpp"
#include "host/blocks.hpp"
#include "memory/packed_copies.hpp"

namespace ferry::runtime {

Allocation allocate_for(Device& device, Label label, std::size_t bytes, std::size_t alignment, std::size_t skew) {
  Allocation memory = device.allocator().allocate(bytes, alignment, skew);
  if (memory.data() != nullptr)
    return memory;
  const std::uint64_t most = device.backend().traits().largest_allocation;
  fail_for_memory(location(*label.site), ": ", device.name(), " is out of memory: '", label.spell(), "' needs ", bytes,
                  " bytes, and Ferry holds ", device.allocator().bytes_in_use(), " there",
                  bytes > most / 2 ? text("; the device allocates at most ", most, " bytes in one piece") : "");
}

Mirror::Mirror(Device& device, HostRange host, std::uint64_t alignment, Label label)
    : label(label), device_(&device), whole_{.host = host} {
  if (Blocks::around(host.begin).size() == 0 && device.backend().is_beyond_host(host.data()))
    fail(location(*label.site), ": '", label.spell(), "' lies in a GPU's memory: pass it through ferry::lend");
  // Keeping the host's offset within the alignment keeps every member aligned, whatever type a later launch sees.
  alignment_ = std::max<std::uint64_t>(alignment, alignof(std::max_align_t));
  // A kernel that copies a staged object also touches the padding after it, which is not staged.
  const std::uintptr_t padding = -host.end % alignment_;
  memory_ = allocate_for(device, label, host.size() + padding, alignment_, host.begin % alignment_);
  data_ = memory_.data();
}

Mirror::Mirror(Device& device, HostRange range, Allocation memory, Label label)
    : label(label), device_(&device), whole_{.host = range}, memory_(std::move(memory)),
      data_(static_cast<std::byte*>(range.data())) {}

Mirror::Mirror(Device& device, Atlas pieces, std::uint64_t alignment, Label label)
    : label(label), device_(&device), whole_{.host = pieces.hull()}, atlas_(std::make_unique<Atlas>(std::move(pieces))),
      alignment_(alignment), memory_(allocate_for(device, label, atlas_->extent().size() + alignment, alignment)),
      data_(memory_.data()) {}

void Mirror::upload(HostRange part) const {
  atlas_ ? upload_packed(*device_, data_, *atlas_, atlas_->extent(), label)
         : device_->copies().upload(translate(part.begin), part, label);
}

void Mirror::download(HostRange part) const {
  atlas_ ? download_packed(*device_, data_, *atlas_, atlas_->extent(), label)
         : device_->copies().download(part, translate(part.begin), label);
}

std::uint64_t Mirror::edition(HostRange part) {
  static constinit std::atomic<std::uint64_t> latest = 0;
  for (const auto& [range, number] : editions_)
    if (range.contains(part))
      return number;
  if (constexpr std::size_t most = 16; editions_.size() == most) {
    // Ever new parts would make the list long, so it gives way to one edition for the whole.
    editions_.clear();
    part = host();
  }
  return editions_.emplace_back(part, ++latest).second;
}

} // namespace ferry::runtime
