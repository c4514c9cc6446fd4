#include "launch/residency.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/traffic.hpp"

#include <utility>

/// One handle's share of the residents.
struct ferry::abi::Staging {
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  explicit Staging(runtime::Device& owner) : device(owner) {}

  /// Needs the device's lock.
  ~Staging() {
    for (runtime::Resident* resident : residents)
      runtime::immortal<runtime::Residency>().drop(*resident);
  }

  runtime::Device& device;
  std::vector<runtime::Resident*> residents;
};

namespace ferry::runtime {
namespace {

[[noreturn]] void refuse(const Claim& claim, const Resident& holder, const auto&... reason) {
  const Mirror& mirror = holder.mirror;
  fail(location(claim.site), ": '", claim.name.spell(claim.site.arguments), "' ", reason..., " ('",
       mirror.group().first->name.spell(mirror.site().arguments), "' was staged on ", mirror.device().name(), " at ",
       location(mirror.site()), ")");
}

} // namespace

template <class Visit> void Residency::for_each_overlapping(HostRange host, Visit visit) {
  for (auto at = residents_.lower_bound(host.begin - std::min(host.begin, longest_));
       at != residents_.end() && at->first < host.end; ++at)
    if (!at->second.evacuated && at->second.mirror.group().host.overlaps(host))
      visit(at->second);
}

Resident* Residency::find(const Device& device, const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  Resident* found = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    const bool is_here = &resident.mirror.device() == &device;
    const bool holds_all = resident.mirror.group().host.contains(claim.host);
    if (claim.writes && !resident.is_mutable())
      refuse(claim, resident, "is written by the kernel, but 'preload' holds it read-only: use 'preload_mut'");
    if (resident.is_mutable() && !is_here)
      refuse(claim, resident, "is needed on ", device.name(), ", but 'preload_mut' holds it on another device");
    if (resident.is_mutable() && !holds_all)
      refuse(claim, resident, "is only partly within what 'preload_mut' holds: stage all of it");
    if (is_here && holds_all)
      found = &resident;
  });
  return found;
}

Resident& Residency::hold(Device& device, const LeafGroup& group, const abi::CallSite& site) {
  const Claim claim{.host = group.host, .writes = group.written, .name = group.first->name, .site = site};
  const std::scoped_lock lock(mutex_);
  Resident* shared = nullptr;
  for_each_overlapping(group.host, [&](Resident& resident) {
    if (group.written || resident.is_mutable())
      refuse(claim, resident, "is staged already, and 'preload_mut' shares with no other handle");
    if (&resident.mirror.device() == &device && resident.mirror.group().host.contains(group.host))
      shared = &resident;
  });
  if (shared != nullptr) {
    ++shared->holders;
    return *shared;
  }
  // NVIDIA's driver shuts down before the destructors of older globals, which may hold handles or launch.
  if (device.id().family == abi::Family::cuda && watched_.insert(&device).second)
    run_before_exit([this, &device] { evacuate(device); });
  longest_ = std::max(longest_, group.host.size());
  return residents_.emplace(group.host.begin, Resident{.mirror = Mirror(device, group, site)})->second;
}

void Residency::read(HostRange host, std::byte* to) {
  std::set<Device*> holders;
  {
    const std::scoped_lock lock(mutex_);
    for_each_overlapping(host, [&](const Resident& resident) { holders.insert(&resident.mirror.device()); });
  }
  std::copy_n(static_cast<const std::byte*>(host.data()), host.size(), to);
  for (Device* device : holders) {
    const auto device_lock = device->acquire();
    const std::scoped_lock lock(mutex_);
    for_each_overlapping(host, [&](const Resident& resident) {
      const HostRange staged = resident.mirror.group().host;
      const std::uintptr_t begin = std::max(host.begin, staged.begin);
      if (&resident.mirror.device() == device && resident.dirty)
        device->backend().download(to + (begin - host.begin), resident.mirror.translate(begin),
                                   std::min(host.end, staged.end) - begin);
    });
  }
}

void Residency::evacuate(Device& device) {
  const auto device_lock = device.acquire();
  const std::scoped_lock lock(mutex_);
  for (auto& [begin, resident] : residents_) {
    if (&resident.mirror.device() != &device)
      continue;
    if (std::exchange(resident.dirty, false))
      resident.mirror.download();
    resident.evacuated = true;
  }
}

void Residency::drop(Resident& resident) {
  const std::scoped_lock lock(mutex_);
  if (--resident.holders > 0)
    return;
  auto at = residents_.lower_bound(resident.mirror.group().host.begin);
  while (&at->second != &resident)
    ++at;
  residents_.erase(at);
  if (residents_.empty())
    longest_ = 0;
}

abi::Staging* stage(const abi::Site& site, Device& device, const void* root) {
  const abi::Manifest& manifest = immortal<Programs>().of(*site.module).manifest;
  const abi::CallSite& call = manifest.sites[site.index];
  const Reach reach(manifest.stagings[call.plan], call, *site.module, root, std::pmr::new_delete_resource());

  const auto lock = device.acquire();
  auto staging = std::make_unique<abi::Staging>(device);
  for (const LeafGroup& group : group_leaves(reach))
    staging->residents.push_back(&immortal<Residency>().hold(device, group, call));
  for (const Resident* resident : staging->residents)
    if (resident->holders == 1)
      resident->mirror.upload();
  return staging.release();
}

void release(abi::Staging* staging, bool unwinding) {
  Device& device = staging->device;
  const auto lock = device.acquire();
  const std::unique_ptr<abi::Staging> owner(staging);
  bool hands_back = false;
  for (const Resident* resident : staging->residents)
    if (resident->dirty) {
      resident->mirror.download();
      hands_back = true;
    }
  if (hands_back && !unwinding)
    device.collect_fault();
}

} // namespace ferry::runtime
