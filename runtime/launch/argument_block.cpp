#include "launch/argument_block.hpp"

#include "core/failure.hpp"
#include "memory/residency.hpp"

namespace ferry::runtime {
namespace {

/// Stands for host memory that has no place on the device: it compares as the address would, and traps if followed.
std::uintptr_t token_for(std::uintptr_t host) { return host == 0 ? 0 : host ^ (std::uintptr_t{1} << 62); }

} // namespace

/// A reference into an array must compare equal to the element that it names.
std::uintptr_t ArgumentBlock::device_address(HostRange host) const {
  for (const ReachedLeaf& reached : reach.leaves)
    if (reached.device != nullptr && reached.host.contains(host))
      return reinterpret_cast<std::uintptr_t>(reached.device) + (host.begin - reached.host.begin);
  return token_for(host.begin);
}

std::uintptr_t ArgumentBlock::address_of(const ReachedLeaf& reached) const {
  return reached.device != nullptr ? reinterpret_cast<std::uintptr_t>(reached.device) : device_address(reached.host);
}

std::uint64_t ArgumentBlock::distance_of(const abi::Value& value) const {
  const ReachedLeaf& reached = reach.leaves[value.source];
  return pointer_at(reach.objects[reached.leaf->object] + value.offset) - reached.host.begin;
}

[[gnu::always_inline]] inline std::uint64_t ArgumentBlock::word_for(const abi::Value& value, const void* status) const {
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

void ArgumentBlock::store_bytes(const abi::Value& value, std::byte* to) const {
  const HostRange host = range_of(value, reach);
  const Resident* resident =
      value.borrowed ? immortal<Residency>().find(
                           device, {.host = host, .writes = false, .label = {.name = &value.name, .site = kernel.site}})
                     : nullptr;
  if (resident == nullptr || (!resident->dirty && resident->has_host_copy())) {
    std::memcpy(to, host.data(), host.size());
    return;
  }
  const std::byte* result = resident->mirror.translate(host.begin); // Of an earlier kernel.
  device.will_use(HostRange::at(result, host.size()), false);
  device.backend().download(to, result, host.size());
}

void ArgumentBlock::fill(std::span<std::uint64_t> block) const {
  const void* status = device.begin_launch();
  for (const ReachedLeaf& reached : reach.leaves)
    if (reached.leaf->accessed && reached.device != nullptr && reached.host.size() != 0)
      device.will_use(HostRange::at(reached.device, reached.host.size()), reached.leaf->written);
  for (const abi::Value& value : kernel.plan->values) {
    std::byte* to = reinterpret_cast<std::byte*>(block.data()) + value.position;
    if (value.kind == abi::ValueKind::bytes) {
      store_bytes(value, to);
    } else {
      const std::uint64_t word = word_for(value, status);
      std::memcpy(to, &word, sizeof word);
    }
  }
  device.collect_fault();
}

} // namespace ferry::runtime
