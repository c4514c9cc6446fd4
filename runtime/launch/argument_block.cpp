#include "launch/argument_block.hpp"

#include "core/failure.hpp"
#include "memory/holdings.hpp"

namespace ferry::runtime {
namespace {

/// Returns a stand-in for a host address that is not on the device. It compares as the address would, but is not valid.
std::uintptr_t token_for(std::uintptr_t host) { return host == 0 ? 0 : host ^ (std::uintptr_t{1} << 62); }

/// Works out the launch values of one launch.
struct LaunchValues {
  Device& device;
  const BoundKernel& kernel;
  const abi::Domain& domain;
  const Reach& reach;
  const std::byte* partials;
  const void* status;
  std::uint64_t stack_limit;

  [[nodiscard]] std::uint64_t word_for(const abi::Value& value) const;
  void store_bytes(const abi::Value& value, std::byte* to) const;

private:
  [[nodiscard]] std::uintptr_t device_address(HostRange host) const;
  [[nodiscard]] std::uintptr_t address_of(const ReachedLeaf& reached) const;
  [[nodiscard]] std::uint64_t distance_of(const abi::Value& value) const;
};

/// A reference into an array gets the element's address on the device, so that the two compare equal.
std::uintptr_t LaunchValues::device_address(HostRange host) const {
  for (const ReachedLeaf& reached : reach.leaves)
    if (reached.device != nullptr && reached.host.contains(host))
      return reinterpret_cast<std::uintptr_t>(reached.device) + (host.begin - reached.host.begin);
  return token_for(host.begin);
}

std::uintptr_t LaunchValues::address_of(const ReachedLeaf& reached) const {
  return reached.device != nullptr ? reinterpret_cast<std::uintptr_t>(reached.device) : device_address(reached.host);
}

std::uint64_t LaunchValues::distance_of(const abi::Value& value) const {
  const ReachedLeaf& reached = reach.leaves[value.source];
  return pointer_at(reach.objects[reached.leaf->object] + value.offset) - reached.host.begin;
}

std::uint64_t LaunchValues::word_for(const abi::Value& value) const {
  switch (value.kind) {
  case abi::ValueKind::identity:
    return device_address({.begin = reach.objects[value.source],
                           .end = reach.objects[value.source] + kernel.plan->objects[value.source].size});
  case abi::ValueKind::address:
    return address_of(reach.leaves[value.source]);
  case abi::ValueKind::count:
    return reach.leaves[value.source].count;
  case abi::ValueKind::pointer:
    return address_of(reach.leaves[value.source]) + distance_of(value);
  case abi::ValueKind::distance:
    return distance_of(value);
  case abi::ValueKind::begin:
    return domain.begin[value.source];
  case abi::ValueKind::index_count:
    return domain.end[value.source] - domain.begin[value.source];
  case abi::ValueKind::end:
    return domain.end[value.source];
  case abi::ValueKind::partials:
    return reinterpret_cast<std::uintptr_t>(partials);
  case abi::ValueKind::status:
    return reinterpret_cast<std::uintptr_t>(status);
  case abi::ValueKind::tag:
    return reinterpret_cast<std::uintptr_t>(&kernel);
  case abi::ValueKind::stack_limit:
    return stack_limit;
  case abi::ValueKind::bytes:
    break;
  }
  return 0;
}

void LaunchValues::store_bytes(const abi::Value& value, std::byte* to) const {
  const HostRange host = range_of(value, reach);
  const HeldArray* held =
      value.borrowed ? immortal<Holdings>().find(
                           device, {.host = host, .writes = false, .label = {.name = &value.name, .site = kernel.site}})
                     : nullptr;
  if (held == nullptr || (!held->dirty && held->has_host_copy())) {
    std::memcpy(to, host.data(), host.size());
    return;
  }
  // Only the device has the latest value, which an earlier kernel may still be writing.
  const std::byte* result = held->mirror.translate(host.begin);
  device.faults().will_use(HostRange::at(result, host.size()), false);
  device.queue().drain().download(to, result, host.size());
}

} // namespace

std::pmr::vector<std::uint64_t> fill_argument_block(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                                    const Reach& reach, const std::byte* partials) {
  const abi::Plan& plan = *kernel.plan;
  const std::uint64_t stack_limit =
      plan.recursive ? device.kernels().load(kernel, plan.variants.back()).stack_limit : 0;
  const LaunchValues values{.device = device,
                            .kernel = kernel,
                            .domain = domain,
                            .reach = reach,
                            .partials = partials,
                            .status = device.faults().begin_launch(),
                            .stack_limit = stack_limit};
  for (const ReachedLeaf& reached : reach.leaves)
    if (reached.leaf->accessed && reached.device != nullptr && reached.host.size() != 0)
      device.faults().will_use(HostRange::at(reached.device, reached.host.size()), reached.leaf->written);

  std::pmr::vector<std::uint64_t> block(plan.block_size / sizeof(std::uint64_t), reach.leaves.get_allocator());
  for (const abi::Value& value : plan.values) {
    std::byte* to = reinterpret_cast<std::byte*>(block.data()) + value.position;
    if (value.kind == abi::ValueKind::bytes) {
      values.store_bytes(value, to);
    } else {
      const std::uint64_t word = values.word_for(value);
      std::memcpy(to, &word, sizeof word);
    }
  }
  device.faults().collect();
  return block;
}

} // namespace ferry::runtime
