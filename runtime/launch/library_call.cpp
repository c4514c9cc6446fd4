#include "launch/library_call.hpp"

#include "host/pages.hpp"
#include "host/threads.hpp"
#include "launch/in_scope.hpp"
#include "launch/placement.hpp"

/// Its destructor needs the device's lock.
struct ferry::abi::Call {
  runtime::Device& device;
  std::vector<Leaf> leaves;
  std::vector<runtime::Mirror> inputs, outputs;    ///< The arrays that no handle holds.
  std::vector<std::optional<runtime::Twin>> twins; ///< For each output that others may write parts of.
  void* entered = nullptr;
};

namespace ferry::runtime {
namespace {

/// Nothing proves the user's function free of races, so an array that it writes may overlap another only if the two are
/// the same.
void refuse_partial_overlaps(std::span<const ReachedLeaf> leaves, const abi::CallSite& site) {
  for (const ReachedLeaf& writer : leaves)
    for (const ReachedLeaf& other : leaves)
      if (other.host.overlaps(writer.written) && other.host != writer.host)
        fail(location(site), ": '", other.leaf->name.spell(site.arguments), "' overlaps a part of '",
             writer.leaf->name.spell(site.arguments), "', which the call writes");
}

abi::Call* try_call(const abi::CallSite& site, Device& device, std::span<abi::Array> arrays, void*& stream) {
  const auto lock = device.acquire();
  device.faults().collect();
  auto call = std::make_unique<abi::Call>(device);
  call->leaves.reserve(arrays.size());
  std::pmr::vector<ReachedLeaf> leaves(std::pmr::new_delete_resource());
  for (const abi::Array& array : arrays) {
    call->leaves.push_back({.name = {.argument = static_cast<std::uint32_t>(leaves.size())},
                            .alignment = array.alignment,
                            .accessed = true,
                            .written = array.written});
    const HostRange host = HostRange::at(array.data, array.bytes);
    leaves.push_back({.leaf = &call->leaves.back(),
                      .origin = host.begin,
                      .host = host,
                      .part = host,
                      .written = array.written ? host : HostRange()});
  }
  refuse_partial_overlaps(leaves, site);

  // In a capture, the library gets the program's stream. Otherwise `end_call` brings the backend's into order again.
  const ScopeUse use = use_in_scope(device, leaves, site);
  InStreamOrder order(device, std::max(use.needs, InStreamOrder::Needs::device_memory), [&] { return use.obstacle; });
  const std::pmr::vector<HeldArray*> written = place_held_leaves(device, leaves, site);
  for (const LeafGroup& group : group_leaves(leaves)) {
    const Mirror& mirror =
        (group.written ? call->outputs : call->inputs)
            .emplace_back(device, group.host, group.alignment, Label{.name = &group.first->name, .site = &site});
    std::optional<Twin>* twin = group.written ? &call->twins.emplace_back() : nullptr;
    if (twin != nullptr && (has_other_threads() || is_shared_mapping(group.host.begin))) {
      twin->emplace(group.host).expect_unit(1);
      (*twin)->upload(mirror, group.host);
    } else {
      mirror.upload(group.host);
    }
    for (ReachedLeaf& reached : leaves)
      if (reached.device == nullptr && group.host.contains(reached.host))
        reached.device = mirror.translate(reached.origin);
  }

  for (const ReachedLeaf& reached : leaves)
    device.faults().depend_on(HostRange::at(reached.device, reached.host.size()));
  device.faults().collect();

  call->entered = device.queue().drain().enter();
  stream = order.takes_detour() ? scope_for(device)->stream : device.queue().drain().stream();
  order.divert();
  for (HeldArray* held : written)
    immortal<Holdings>().mark_written(*held);
  for (std::size_t k = 0; k < arrays.size(); ++k)
    arrays[k].data = leaves[k].device;
  return call.release();
}

} // namespace

abi::Call* begin_call(const abi::Site& site, Device& device, std::span<abi::Array> arrays, void*& stream) {
  const abi::CallSite& call = immortal<Programs>().of(*site.module).manifest.sites[site.index];
  return with_room([&] { return try_call(call, device, arrays, stream); });
}

void end_call(abi::Call* call, bool unwinding) {
  Device& device = call->device;
  const auto lock = device.acquire();
  const std::unique_ptr<abi::Call> owner(call);
  const InStreamOrder order(device, InStreamOrder::Needs::device_memory);
  device.queue().drain().leave(call->entered);
  if (unwinding || call->outputs.empty())
    return;
  device.queue().wait();
  device.faults().collect();
  for (std::size_t k = 0; k < call->outputs.size(); ++k) {
    const Mirror& mirror = call->outputs[k];
    if (std::optional<Twin>& twin = call->twins[k])
      twin->download(mirror, mirror.host());
    else
      mirror.download(mirror.host());
  }
}

} // namespace ferry::runtime
