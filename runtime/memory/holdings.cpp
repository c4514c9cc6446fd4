#include "memory/holdings.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "host/threads.hpp"
#include "memory/windows.hpp"

#include <pthread.h>

#include <bit>
#include <cassert>
#include <utility>

namespace ferry::runtime {
namespace {

/// Whether guarded code must call the runtime before it touches the array in that way.
bool obstructs(const HeldArray& held, abi::Touch how) {
  const HostAccess needed = how == abi::Touch::read ? HostAccess::read : HostAccess::write;
  return held.has_host_copy() && (how == abi::Touch::dispose || held.access < needed);
}

[[noreturn]] void refuse(const Demand& demand, const HeldArray& holder, const auto&... reason) {
  const Mirror& mirror = holder.mirror;
  fail(location(*demand.label.site), ": '", demand.label.spell(), "' ", reason..., " ('", mirror.label.spell(),
       "' was ", holder.has_host_copy() ? "staged" : "put", " on ", mirror.device().name(), " at ",
       location(*mirror.label.site), ")");
}

void check_demand(const Demand& demand, const HeldArray& holder) {
  if (demand.writes && holder.kind == HeldArray::Kind::read_only)
    refuse(demand, holder, "is written by the kernel, but 'preload' holds it read-only: use 'preload_mut'");
  if (demand.writes && holder.kind == HeldArray::Kind::lent_read_only)
    refuse(demand, holder, "is written by the kernel, but was lent as const");
  if (holder.is_exclusive() && !holder.mirror.contains(demand.host))
    refuse(demand, holder, "is only partly within what ", holder.holder_name(), " holds",
           holder.has_host_copy() ? ": stage all of it" : "");
}

} // namespace

Holdings::Holdings() {
  // A forked child's guarded code may still write to or free what is staged.
  pthread_atfork([] { immortal<Holdings>().mutex_.lock(); }, [] { immortal<Holdings>().mutex_.unlock(); },
                 [] {
                   immortal<Holdings>().mutex_.unlock();
                   Windows::forget_other_threads();
                 });
}

template <class Visit> void Holdings::for_each_overlapping(HostRange host, Visit visit) {
  for (std::uint64_t left = size_classes_.load(); left != 0; left &= left - 1) {
    auto& arrays = arrays_[std::countr_zero(left)];
    for (auto at = arrays.lower_bound(host.begin - std::min(host.begin, left & -left));
         at != arrays.end() && at->first < host.end; ++at)
      if (!at->second.has_ended && at->second.mirror.overlaps(host))
        visit(at->second);
  }
}

HeldArray* Holdings::lent_for(const Device* device, const Demand& demand) {
  HeldArray* found = nullptr;
  if (has_lent_memory())
    for_each_overlapping(demand.host, [&](HeldArray& held) {
      if (held.kind >= (demand.writes ? HeldArray::Kind::lent : HeldArray::Kind::lent_read_only) &&
          held.mirror.contains(demand.host) && (device == nullptr || &held.mirror.device() == device))
        found = &held;
    });
  return found;
}

HeldArray* Holdings::find(const Device& device, const Demand& demand) {
  if (is_empty())
    return nullptr;
  std::unique_lock lock(mutex_);
  HeldArray* found = lent_for(&device, demand);
  if (found != nullptr)
    return found;
  for_each_overlapping(demand.host, [&](HeldArray& held) {
    const bool is_here = &held.mirror.device() == &device;
    if (held.is_exclusive() && !is_here)
      refuse(demand, held, "is needed on ", device.name(), ", but ", held.holder_name(), " holds it on another device");
    check_demand(demand, held);
    if (is_here && held.mirror.contains(demand.host))
      found = &held;
  });
  lock.unlock();
  // An array that guarded code has touched cannot be taken back from the host if there are other threads, since one may
  // be in the middle of that very access. Its staging ends instead.
  if (found == nullptr || !found->is_with_host() || !has_other_threads())
    return found;
  end(*found, false);
  return nullptr;
}

HeldArray* Holdings::find_anywhere(const Demand& demand, std::optional<HeldArray>& stand_in) {
  const std::scoped_lock lock(mutex_);
  if (const HeldArray* lent = lent_for(nullptr, demand))
    return &stand_in.emplace(Mirror(lent->mirror.device(), demand.host, Allocation(), lent->mirror.label), lent->kind,
                             1, 0);
  HeldArray* found = nullptr;
  for_each_overlapping(demand.host, [&](HeldArray& held) {
    if (demand.writes && (held.kind == HeldArray::Kind::read_only || held.kind == HeldArray::Kind::lent_read_only))
      refuse(demand, held, "cannot be copied into, since ", held.holder_name(), " holds it read-only");
    check_demand(demand, held);
    if (held.is_exclusive() && !held.is_with_host())
      found = &held;
  });
  return found;
}

std::optional<std::uint64_t> Holdings::edition(HostRange host, bool as_on_host) {
  if (is_empty())
    return std::nullopt;
  const std::scoped_lock lock(mutex_);
  std::optional<std::uint64_t> found;
  for_each_overlapping(host, [&](HeldArray& held) {
    // The owner of lent memory may change it at any time.
    const bool may_tell = !held.is_lent() && !held.is_with_host() && !(as_on_host && held.is_exclusive());
    found = may_tell && held.mirror.contains(host) ? held.mirror.edition(held.mirror.host()) : 0;
  });
  return found;
}

HostRange Holdings::exclusive_around(std::uintptr_t address) {
  HostRange found;
  if (is_empty())
    return found;
  const std::scoped_lock lock(mutex_);
  const HostRange byte{.begin = address, .end = address + 1};
  for_each_overlapping(byte, [&](const HeldArray& held) {
    // Of lent arrays that overlap, a pointer gets the one in which it can go farthest.
    if (const HostRange own = held.is_exclusive() ? held.mirror.pieces_in(byte).front().host : HostRange();
        std::pair(own.end, own.size()) > std::pair(found.end, found.size()))
      found = own;
  });
  return found;
}

std::optional<HeldArray::Kind> Holdings::kind_at(HostRange host) {
  std::optional<HeldArray::Kind> found;
  const std::scoped_lock lock(mutex_);
  for_each_overlapping(host, [&](const HeldArray& held) { found = held.kind; });
  return found;
}

bool Holdings::overlaps(HostRange host) { return !is_empty() && kind_at(host).has_value(); }

std::uint64_t Holdings::serial_around(HostRange host) {
  std::uint64_t found = 0;
  const std::scoped_lock lock(mutex_);
  for_each_overlapping(host, [&](const HeldArray& held) {
    if (held.mirror.contains(host) && !held.is_with_host())
      found = std::max(found, held.serial);
  });
  return found;
}

bool Holdings::lacks_host_copy(HostRange host) {
  bool found = false;
  const std::scoped_lock lock(mutex_);
  for_each_overlapping(host, [&](const HeldArray& held) { found |= !held.has_host_copy(); });
  return found;
}

HeldArray& Holdings::add(Mirror memory, HeldArray::Kind kind, std::size_t alignment, std::size_t tail_padding) {
  const HostRange host = memory.host();
  size_classes_ |= std::uint64_t{1} << std::bit_width(host.size());
  return arrays_.at(std::bit_width(host.size()))
      .emplace(std::piecewise_construct, std::tuple(host.begin),
               std::forward_as_tuple(std::move(memory), kind, alignment, tail_padding))
      ->second;
}

HeldArray& Holdings::hold(Device& device, const Demand& demand, std::uint64_t alignment, std::uint64_t tail_padding) {
  const std::scoped_lock lock(mutex_);
  HeldArray* shared = nullptr;
  for_each_overlapping(demand.host, [&](HeldArray& held) {
    const bool serves = &held.mirror.device() == &device && held.mirror.contains(demand.host);
    if (!held.has_host_copy() && !serves) // An object may well have a Buffer among its members.
      refuse(demand, held, "cannot be staged on ", device.name(), ", since ", held.holder_name(), " holds it");
    // In `h = preload_mut(u)`, the new handle is made while the old one lives.
    const bool is_same = serves && demand.writes && held.is_exclusive() &&
                         held.mirror.pieces_in(demand.host).front().host == demand.host;
    if (held.has_host_copy() && (demand.writes || held.is_exclusive()) && !is_same)
      refuse(demand, held, "is staged already in another way, and 'preload_mut' shares with no such handle");
    if (serves)
      shared = &held;
  });
  if (shared != nullptr) {
    ++shared->holders;
    return *shared;
  }
  watch(device);
  return add(Mirror(device, demand.host, alignment, demand.label),
             demand.writes ? HeldArray::Kind::writable : HeldArray::Kind::read_only, alignment, tail_padding);
}

void Holdings::watch(Device& device) {
  // Staging must end at exit. NVIDIA's driver shuts down before the destructors of older globals, which may hold
  // handles or launch. And a leak checker reads all memory, protected pages too.
  if (watched_.insert(&device).second)
    run_before_exit([this, &device] { evacuate(device); });
}

HeldArray& Holdings::hold(Device& device, Atlas rows, bool writes, std::uint64_t alignment, Label label) {
  const std::scoped_lock lock(mutex_);
  watch(device);
  return add(Mirror(device, std::move(rows), alignment, label),
             writes ? HeldArray::Kind::writable : HeldArray::Kind::read_only, alignment);
}

HeldArray& Holdings::hold(Mirror memory, HeldArray::Kind kind) {
  const std::scoped_lock lock(mutex_);
  const Demand demand{.host = memory.host(), .writes = false, .label = memory.label};
  for_each_overlapping(demand.host, [&](const HeldArray& held) {
    if (!held.is_lent() || kind == HeldArray::Kind::buffer || &held.mirror.device() != &memory.device())
      refuse(demand, held, "overlaps what ", held.holder_name(), " holds already");
  });
  HeldArray& added = add(std::move(memory), kind);
  lent_ += added.is_lent() ? 1 : 0;
  return added;
}

void Holdings::announce(HostRange host) {
  Windows::change_staged([&](Windows::Staged& sets) {
    bool is_held = false;
    for (RangeSet& obstacles : sets)
      obstacles.remove(host);
    for_each_overlapping(host, [&](const HeldArray& held) {
      for (const abi::Touch how : {abi::Touch::read, abi::Touch::write, abi::Touch::dispose})
        for (const Atlas::Piece& piece :
             obstructs(held, how) ? held.mirror.pieces_in(host) : std::span<const Atlas::Piece>())
          is_held |= sets.at(abi::window_kind(how)).add(piece.host);
    });
    return is_held;
  });
  for_each_overlapping(host, [](HeldArray& held) {
    if (held.has_host_copy())
      held.fence.allow(held.dirty ? HostAccess::none : std::max(held.access, HostAccess::read));
  });
}

void Holdings::take_from_host(HeldArray& held) {
  const std::scoped_lock lock(mutex_);
  held.access = held.usual_access();
  announce(held.mirror.host());
}

void Holdings::prepare(HeldArray& held, std::uint64_t stretch) {
  if (!held.has_host_copy())
    return;
  const bool is_due = std::exchange(held.compared_in, stretch) != stretch || stretch == 0;
  if (is_due && held.fence.is_breached(false)) [[unlikely]]
    hand_to_host(held, HostAccess::write); // A program that catches the error goes on with what the host wrote.
  held.report_stray_write();
  if (held.is_with_host()) [[unlikely]]
    take_from_host(held);
  if (!held.is_filled.load(std::memory_order_acquire)) [[unlikely]]
    held.fill();
}

void Holdings::mark_written(HeldArray& held, bool changes_addresses) {
  if (changes_addresses) {
    const std::scoped_lock lock(mutex_);
    held.renew_serial();
  }
  held.mirror.end_editions(held.mirror.host());
  held.was_written = true;
  if (!std::exchange(held.dirty, true) && held.has_host_copy()) {
    const std::scoped_lock lock(mutex_);
    held.fence.allow(HostAccess::none);
  }
}

void Holdings::hand_to_host(HeldArray& held, HostAccess access, bool for_good) {
  assert(held.has_host_copy() && "only a staged array can go back to the host");
  held.has_stray_write |= held.fence.is_breached(true);
  if (held.has_stray_write)
    access = HostAccess::write;
  if (held.dirty && is_forked())
    die((held.complaint() + ", or before the fork").c_str());
  if (held.dirty) {
    // Other threads' guards wait for the device's lock meanwhile. No other held array overlaps one that is dirty.
    held.fence.refill([&] { held.mirror.download(held.mirror.host()); });
    held.dirty = false;
  }
  if (access == HostAccess::write) {
    if (!held.is_filled && !is_forked())
      held.mirror.device().copies().await_uploads();
    held.is_filled = false;
  }
  const std::scoped_lock lock(mutex_);
  if (access == HostAccess::write) {
    held.mirror.end_editions(held.mirror.host());
    held.renew_serial();
  }
  held.access = std::max(held.access, access);
  held.has_ended = for_good;
  if (for_good)
    held.fence.allow(HostAccess::write);
  announce(held.mirror.host());
}

void Holdings::end(HeldArray& held, bool is_dead) {
  held.dirty &= !is_dead;
  hand_to_host(held, HostAccess::write, true);
}

void Holdings::serve(HostRange host, abi::Touch how) {
  const auto first_in_the_way = [&]() -> std::pair<HeldArray*, Device*> {
    const std::scoped_lock lock(mutex_);
    HeldArray* found = nullptr;
    for_each_overlapping(host, [&](HeldArray& held) { found = obstructs(held, how) ? &held : found; });
    return {found, found != nullptr ? &found->mirror.device() : nullptr};
  };
  while (Device* device = first_in_the_way().second) {
    const auto device_lock = is_forked() ? std::unique_lock<std::mutex>() : device->acquire();
    const auto [held, owner] = first_in_the_way(); // Only its device's lock keeps a held array alive.
    if (owner == device && how == abi::Touch::dispose)
      end(*held, host.contains(held->mirror.host()));
    else if (owner == device)
      hand_to_host(*held, how == abi::Touch::read ? HostAccess::read : HostAccess::write);
  }
}

void Holdings::evacuate(Device& device) {
  const auto device_lock = device.acquire();
  device.queue().wait();
  std::vector<HeldArray*> staged;
  {
    const std::scoped_lock lock(mutex_);
    for_each_overlapping(all_memory, [&](HeldArray& held) {
      if (&held.mirror.device() == &device && held.has_host_copy())
        staged.push_back(&held);
    });
  }
  for (HeldArray* held : staged) {
    end(*held, false);
    held->report_stray_write();
  }
}

void Holdings::drop(HeldArray& held) {
  const std::scoped_lock lock(mutex_);
  assert(held.holders > 0 && "each handle drops an array once");
  if (--held.holders > 0)
    return;
  const HostRange host = held.mirror.host();
  lent_ -= held.is_lent() ? 1 : 0;
  const bool was_staged = held.has_host_copy() && !held.has_ended;
  auto& arrays = arrays_.at(std::bit_width(host.size()));
  auto at = arrays.lower_bound(host.begin);
  while (&at->second != &held)
    ++at;
  arrays.erase(at);
  if (was_staged)
    announce(host);
  if (arrays.empty())
    size_classes_ &= ~(std::uint64_t{1} << std::bit_width(host.size()));
}

} // namespace ferry::runtime
