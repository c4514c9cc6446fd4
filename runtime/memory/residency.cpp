#include "memory/residency.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "host/threads.hpp"
#include "memory/windows.hpp"

#include <pthread.h>

#include <utility>

namespace ferry::runtime {
namespace {

bool obstructs(const Resident& resident, abi::Touch how) {
  const HostAccess needed = how == abi::Touch::read ? HostAccess::read : HostAccess::write;
  return resident.has_host_copy() && (how == abi::Touch::dispose || resident.access < needed);
}

[[noreturn]] void refuse(const Claim& claim, const Resident& holder, const auto&... reason) {
  const Mirror& mirror = holder.mirror;
  fail(location(*claim.label.site), ": '", claim.label.spell(), "' ", reason..., " ('", mirror.label.spell(), "' was ",
       holder.has_host_copy() ? "staged" : "put", " on ", mirror.device().name(), " at ", location(*mirror.label.site),
       ")");
}

void check_claim(const Claim& claim, const Resident& holder) {
  if (claim.writes && holder.kind == Resident::Kind::read_only)
    refuse(claim, holder, "is written by the kernel, but 'preload' holds it read-only: use 'preload_mut'");
  if (claim.writes && holder.kind == Resident::Kind::lent_read_only)
    refuse(claim, holder, "is written by the kernel, but was lent as const");
  if (holder.is_exclusive() && !holder.mirror.host().contains(claim.host))
    refuse(claim, holder, "is only partly within what ", holder.holder_name(), " holds",
           holder.has_host_copy() ? ": stage all of it" : "");
}

} // namespace

Residency::Residency() {
  // A forked child's guarded code may still write to or free what is staged.
  pthread_atfork([] { immortal<Residency>().mutex_.lock(); }, [] { immortal<Residency>().mutex_.unlock(); },
                 [] {
                   immortal<Residency>().mutex_.unlock();
                   Windows::forget_other_threads();
                 });
}

template <class Visit> void Residency::for_each_overlapping(HostRange host, Visit visit) {
  for (auto at = residents_.lower_bound(host.begin - std::min(host.begin, longest_));
       at != residents_.end() && at->first < host.end; ++at)
    if (!at->second.has_ended && at->second.mirror.host().overlaps(host))
      visit(at->second);
}

Resident* Residency::find(const Device& device, const Claim& claim) {
  std::unique_lock lock(mutex_);
  Resident* found = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    const bool is_here = &resident.mirror.device() == &device;
    if (resident.is_exclusive() && !is_here)
      refuse(claim, resident, "is needed on ", device.name(), ", but ", resident.holder_name(),
             " holds it on another device");
    check_claim(claim, resident);
    if (is_here && resident.mirror.host().contains(claim.host))
      found = &resident;
  });
  lock.unlock();
  // Another thread may be in the middle of the very access that it was let through for.
  if (found == nullptr || !found->is_with_host() || !has_other_threads())
    return found;
  end(*found, false);
  return nullptr;
}

Resident* Residency::find_anywhere(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  Resident* found = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    if (claim.writes && (resident.kind == Resident::Kind::read_only || resident.kind == Resident::Kind::lent_read_only))
      refuse(claim, resident, "cannot be copied into, since ", resident.holder_name(), " holds it read-only");
    check_claim(claim, resident);
    if (resident.is_exclusive() && !resident.is_with_host())
      found = &resident;
  });
  return found;
}

std::optional<std::uint64_t> Residency::edition(HostRange host) {
  const std::scoped_lock lock(mutex_);
  std::optional<std::uint64_t> found;
  for_each_overlapping(host, [&](Resident& resident) {
    const bool is_lent = resident.kind >= Resident::Kind::lent_read_only; // Its owner may change it at any time.
    found =
        !is_lent && !resident.is_with_host() && resident.mirror.host().contains(host) ? resident.mirror.edition() : 0;
  });
  return found;
}

Resident& Residency::add(Mirror place, Resident::Kind kind, std::size_t alignment) {
  const HostRange host = place.host();
  longest_ = std::max(longest_, host.size());
  return residents_
      .emplace(std::piecewise_construct, std::tuple(host.begin),
               std::forward_as_tuple(std::move(place), kind, alignment))
      ->second;
}

Resident& Residency::hold(Device& device, const Claim& claim, std::uint64_t alignment) {
  const std::scoped_lock lock(mutex_);
  Resident* shared = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    const bool serves = &resident.mirror.device() == &device && resident.mirror.host().contains(claim.host);
    if (!resident.has_host_copy() && !serves) // An object may well have a Buffer among its members.
      refuse(claim, resident, "cannot be staged on ", device.name(), ", since ", resident.holder_name(), " holds it");
    // In `h = preload_mut(u)`, the new handle is made while the old one lives.
    const bool is_same = serves && claim.writes && resident.is_exclusive() && resident.mirror.host() == claim.host;
    if (resident.has_host_copy() && (claim.writes || resident.is_exclusive()) && !is_same)
      refuse(claim, resident, "is staged already in another way, and 'preload_mut' shares with no such handle");
    if (serves)
      shared = &resident;
  });
  if (shared != nullptr) {
    ++shared->holders;
    return *shared;
  }
  // NVIDIA's driver shuts down before the destructors of older globals, which may hold handles or launch. And a leak
  // checker reads all memory.
  if (watched_.insert(&device).second)
    run_before_exit([this, &device] { evacuate(device); });
  return add(Mirror(device, claim.host, alignment, claim.label),
             claim.writes ? Resident::Kind::writable : Resident::Kind::read_only, alignment);
}

Resident& Residency::hold(Mirror place, Resident::Kind kind) {
  const std::scoped_lock lock(mutex_);
  const Claim claim{.host = place.host(), .writes = false, .label = place.label};
  for_each_overlapping(claim.host, [&](const Resident& resident) {
    refuse(claim, resident, "overlaps what ", resident.holder_name(), " holds already");
  });
  return add(std::move(place), kind);
}

void Residency::announce(HostRange host) {
  Windows::change_staged([&](Windows::Staged& sets) {
    bool is_held = false;
    for (RangeSet& obstacles : sets)
      obstacles.remove(host);
    for_each_overlapping(host, [&](const Resident& resident) {
      for (const abi::Touch how : {abi::Touch::read, abi::Touch::write, abi::Touch::dispose})
        if (obstructs(resident, how))
          is_held |= sets.at(abi::window_kind(how)).add(resident.mirror.host());
    });
    return is_held;
  });
  for_each_overlapping(host, [](Resident& resident) {
    if (resident.has_host_copy())
      resident.fence.allow(resident.dirty ? HostAccess::none : std::max(resident.access, HostAccess::read));
  });
}

void Residency::take_from_host(Resident& resident) {
  const std::scoped_lock lock(mutex_);
  resident.access = resident.usual_access();
  announce(resident.mirror.host());
}

void Residency::prepare(Resident& resident, std::uint64_t stretch) {
  if (!resident.has_host_copy())
    return;
  const bool is_due = std::exchange(resident.compared_in, stretch) != stretch || stretch == 0;
  if (is_due && resident.fence.is_breached(false)) [[unlikely]]
    hand_to_host(resident, HostAccess::write); // A program that catches the error goes on with what the host wrote.
  resident.report_stray_write();
  if (resident.is_with_host()) [[unlikely]]
    take_from_host(resident);
  if (!resident.is_filled.load(std::memory_order_acquire)) [[unlikely]]
    resident.fill();
}

void Residency::mark_written(Resident& resident) {
  resident.mirror.end_edition();
  resident.was_written = true;
  if (!std::exchange(resident.dirty, true) && resident.has_host_copy()) {
    const std::scoped_lock lock(mutex_);
    resident.fence.allow(HostAccess::none);
  }
}

void Residency::hand_to_host(Resident& resident, HostAccess access, bool for_good) {
  resident.has_stray_write |= resident.fence.is_breached(true);
  if (resident.has_stray_write)
    access = HostAccess::write;
  if (resident.dirty && is_forked())
    die((resident.complaint() + ", or before the fork").c_str());
  if (resident.dirty) {
    // Other threads' guards wait for the device's lock meanwhile. No other resident overlaps one that is dirty.
    resident.fence.refill([&] { resident.mirror.download(resident.mirror.host()); });
    resident.dirty = false;
  }
  if (access == HostAccess::write) {
    if (!resident.is_filled && !is_forked())
      resident.mirror.device().await_uploads();
    resident.is_filled = false;
  }
  const std::scoped_lock lock(mutex_);
  if (access == HostAccess::write)
    resident.mirror.end_edition();
  resident.access = std::max(resident.access, access);
  resident.has_ended = for_good;
  if (for_good)
    resident.fence.allow(HostAccess::write);
  announce(resident.mirror.host());
}

void Residency::end(Resident& resident, bool is_dead) {
  resident.dirty &= !is_dead;
  hand_to_host(resident, HostAccess::write, true);
}

void Residency::serve(HostRange host, abi::Touch how) {
  const auto first_in_the_way = [&]() -> std::pair<Resident*, Device*> {
    const std::scoped_lock lock(mutex_);
    Resident* found = nullptr;
    for_each_overlapping(host, [&](Resident& resident) { found = obstructs(resident, how) ? &resident : found; });
    return {found, found != nullptr ? &found->mirror.device() : nullptr};
  };
  while (Device* device = first_in_the_way().second) {
    const auto device_lock = is_forked() ? std::unique_lock<std::mutex>() : device->acquire();
    const auto [resident, owner] = first_in_the_way(); // Only its device's lock keeps a resident alive.
    if (owner == device && how == abi::Touch::dispose)
      end(*resident, host.contains(resident->mirror.host()));
    else if (owner == device)
      hand_to_host(*resident, how == abi::Touch::read ? HostAccess::read : HostAccess::write);
  }
}

void Residency::evacuate(Device& device) {
  const auto device_lock = device.acquire();
  device.wait();
  std::vector<Resident*> staged;
  {
    const std::scoped_lock lock(mutex_);
    for_each_overlapping(all_memory, [&](Resident& resident) {
      if (&resident.mirror.device() == &device && resident.has_host_copy())
        staged.push_back(&resident);
    });
  }
  for (Resident* resident : staged) {
    end(*resident, false);
    resident->report_stray_write();
  }
}

void Residency::drop(Resident& resident) {
  const std::scoped_lock lock(mutex_);
  if (--resident.holders > 0)
    return;
  const HostRange host = resident.mirror.host();
  const bool was_staged = resident.has_host_copy() && !resident.has_ended;
  auto at = residents_.lower_bound(host.begin);
  while (&at->second != &resident)
    ++at;
  residents_.erase(at);
  if (was_staged)
    announce(host);
  if (residents_.empty())
    longest_ = 0;
}

} // namespace ferry::runtime
