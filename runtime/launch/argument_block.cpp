#include "launch/argument_block.hpp"

#include "core/failure.hpp"
#include "devices/stream_scope.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {
namespace {

/// Returns a stand-in for a host address that is not on the device. It compares as the address would, but is not valid.
std::uintptr_t token_for(std::uintptr_t host) { return host == 0 ? 0 : host ^ (std::uintptr_t{1} << 62); }

} // namespace

ArgumentBlock::ArgumentBlock(Device& device, BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                             LazyTransfers& lazy)
    : words(kernel.plan->block_size / sizeof(std::uint64_t), reach.leaves.get_allocator()), device_(device),
      kernel_(kernel), reach_(reach), promised_(reach.leaves.get_allocator()) {
  for (const abi::Value* value : kernel.values.copied) {
    const HostRange host = range_of(*value, reach);
    if (value->late_bit != abi::none && lazy.promises.may_overlap(host)) {
      const auto lock = lazy.acquire();
      if (lazy.promises.find(host) != nullptr && lazy.promises.device() == &device) {
        promised_.push_back(value);
        continue;
      }
    }
    lazy.read(host);
    store_bytes(*value);
  }
  for (const abi::Value* value : kernel.values.numbers)
    store(*value, number_for(*value, domain));
}

void ArgumentBlock::store(const abi::Value& value, std::optional<std::uint64_t> word) {
  if (word)
    std::memcpy(place_of(value), &*word, sizeof *word);
}

std::optional<std::uint64_t> ArgumentBlock::number_for(const abi::Value& value, const abi::Domain& domain) const {
  switch (value.kind) {
  case abi::ValueKind::count:
    return reach_.leaves[value.source].count;
  case abi::ValueKind::distance:
    return distance_of(value);
  case abi::ValueKind::begin:
    return domain.begin[value.source];
  case abi::ValueKind::index_count:
    return domain.end[value.source] - domain.begin[value.source];
  case abi::ValueKind::end:
    return domain.end[value.source];
  case abi::ValueKind::host_address:
    return reach_.objects[value.source].host.begin;
  case abi::ValueKind::exists:
    return reach_.objects[value.source].exists;
  default:
    return std::nullopt;
  }
}

void ArgumentBlock::store_bytes(const abi::Value& value) {
  const HostRange host = range_of(value, reach_);
  if (host.size() == 0)
    return;
  if (value.borrowed && !immortal<Holdings>().is_empty()) {
    const auto lock = device_.acquire();
    const HeldArray* held = immortal<Holdings>().find(
        device_, {.host = host, .writes = false, .label = {.name = &value.name, .site = kernel_.site}});
    if (held != nullptr && (held->dirty || !held->has_host_copy())) {
      // Only the device has the latest value, which an earlier kernel may still be writing.
      const InStreamOrder order(device_, InStreamOrder::Needs::host, [&] {
        return text(location(*kernel_.site), ": kernel '", kernel_.plan->name, "' reads '",
                    value.name.spell(kernel_.site->arguments),
                    "' as a value and not through a span, so the host must fetch it for the launch");
      });
      const std::byte* result = held->mirror.translate(host.begin);
      device_.faults().depend_on(HostRange::at(result, host.size()));
      return device_.queue().drain().download(place_of(value), result, host.size());
    }
  }
  if (host.size() == sizeof(std::uint64_t)) // The usual size needs no call.
    std::memcpy(place_of(value), host.data(), sizeof(std::uint64_t));
  else
    std::memcpy(place_of(value), host.data(), host.size());
}

bool ArgumentBlock::store_promised(Promises& promises, bool may_be_late) {
  std::uint64_t late = 0;
  const auto store_late = [&](const abi::Value* value) {
    Scalar* number = promises.find(range_of(*value, reach_)); // It may have been kept meanwhile.
    const std::optional<std::uint32_t> offset = number != nullptr ? device_.scalars().offset_of(*number) : std::nullopt;
    if (offset)
      std::memcpy(place_of(*value), &*offset, sizeof *offset);
    late |= std::uint64_t{1} << value->late_bit;
    return offset.has_value();
  };
  if (may_be_late && std::ranges::all_of(promised_, store_late)) {
    store(*kernel_.values.late_bits, late);
    return true;
  }
  promises.keep();
  for (const abi::Value* value : promised_)
    std::memcpy(place_of(*value), range_of(*value, reach_).data(), value->size);
  return false;
}

void ArgumentBlock::store_bounds() {
  for (const abi::Value* value : kernel_.values.bounds) {
    const ReachedLeaf& reached = reach_.leaves[value->source];
    store(*value, value->kind == abi::ValueKind::count ? reached.count : reached.origin - reached.host.begin);
  }
}

void ArgumentBlock::store_parts() {
  for (const abi::Value& value : kernel_.plan->values)
    if (value.kind == abi::ValueKind::part_begin)
      store(value, reach_.leaves[value.source].part.begin - reach_.leaves[value.source].origin);
    else if (value.kind == abi::ValueKind::part_size)
      store(value, reach_.leaves[value.source].part.size());
}

void ArgumentBlock::store_schedule(const abi::Schedule& schedule, const abi::Domain& domain,
                                   const std::array<std::uint32_t, 5>& settings) {
  abi::Domain by_dimension{};
  for (std::size_t place = 0; place < schedule.order.size(); ++place) {
    by_dimension.begin[schedule.order[place]] = domain.begin[place];
    by_dimension.end[schedule.order[place]] = domain.end[place];
  }
  using enum abi::ValueKind;
  for (const abi::Value& value : kernel_.plan->values)
    if (value.kind == setting)
      store(value, settings.at(value.source));
    else if (value.kind == begin || value.kind == index_count || value.kind == end)
      store(value, number_for(value, by_dimension));
}

/// A reference into an array gets the element's address on the device, so that the two compare equal.
std::uintptr_t ArgumentBlock::device_address(HostRange host) const {
  for (const ReachedLeaf& reached : reach_.leaves)
    if (reached.device != nullptr && reached.host.contains(host))
      return reached.on_device(host).begin;
  return token_for(host.begin);
}

std::uintptr_t ArgumentBlock::address_of(const ReachedLeaf& reached) const {
  if (reached.device != nullptr)
    return reinterpret_cast<std::uintptr_t>(reached.device);
  return device_address(reached.leaf->is_pointer ? HostRange{.begin = reached.origin, .end = reached.origin}
                                                 : reached.host);
}

std::uint64_t ArgumentBlock::distance_of(const abi::Value& value) const {
  const ReachedLeaf& reached = reach_.leaves[value.source];
  const ReachedObject& owner = reach_.objects[reached.leaf->object];
  return owner.exists ? pointer_at(owner.host.begin + value.offset) - reached.origin : 0;
}

void ArgumentBlock::store_addresses(const std::byte* partials, const Arenas& arenas, const LaunchTag& tag,
                                    bool may_fault) {
  const abi::Plan& plan = *kernel_.plan;
  const std::uint64_t stack_limit =
      plan.recursive ? device_.kernels().load(kernel_, plan.variants.back()).stack_limit : 0;
  const void* status = device_.faults().begin_launch(plan.partial_bytes != 0);
  if (!device_.queue().is_on_detour() && (may_fault || device_.faults().is_watching()))
    for (const ReachedLeaf& reached : reach_.leaves)
      if (reached.part.size() != 0)
        device_.faults().will_use(reached.on_device(reached.part), reached.written.size() != 0);

  const auto word_for = [&](const abi::Value& value) -> std::optional<std::uint64_t> {
    switch (value.kind) {
    case abi::ValueKind::identity:
      return device_address(reach_.objects[value.source].host);
    case abi::ValueKind::address:
      return address_of(reach_.leaves[value.source]);
    case abi::ValueKind::pointer:
      return address_of(reach_.leaves[value.source]) + distance_of(value);
    case abi::ValueKind::partials:
      return reinterpret_cast<std::uintptr_t>(partials);
    case abi::ValueKind::arena:
      return reinterpret_cast<std::uintptr_t>(arenas.all.data());
    case abi::ValueKind::arena_room:
      return arenas.room;
    case abi::ValueKind::status:
      return reinterpret_cast<std::uintptr_t>(status);
    case abi::ValueKind::tag:
      return reinterpret_cast<std::uintptr_t>(&tag);
    case abi::ValueKind::scalars:
      return reinterpret_cast<std::uintptr_t>(device_.scalars().base());
    case abi::ValueKind::stack_limit:
      return stack_limit;
    default:
      return std::nullopt;
    }
  };
  for (const abi::Value* value : kernel_.values.addresses)
    store(*value, word_for(*value));
  device_.faults().collect();
}

Allocation allocate_or_fail(Device& device, const BoundKernel& kernel, std::size_t bytes, const char* purpose) {
  Allocation memory = device.allocator().allocate(bytes);
  if (memory.data() == nullptr)
    fail_for_memory(location(*kernel.site), ": ", device.name(), " has no memory left for the ", purpose,
                    " of kernel '", kernel.plan->name, "'");
  return memory;
}

Allocation spill_if_large(Device& device, const BoundKernel& kernel, std::pmr::vector<std::uint64_t>& block) {
  if (kernel.plan->block_size <= device.backend().traits().max_block_bytes)
    return {};
  Allocation memory = allocate_or_fail(device, kernel, kernel.plan->block_size, "arguments");
  device.queue().store(memory.data(), block.data(), kernel.plan->block_size);
  block.assign(1, reinterpret_cast<std::uintptr_t>(memory.data()));
  return memory;
}

} // namespace ferry::runtime
