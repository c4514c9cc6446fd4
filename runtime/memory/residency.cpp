#include "memory/residency.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/settings.hpp"

#include <utility>

namespace ferry::runtime {
namespace {

std::size_t fingerprint_of(HostRange host) {
  return std::hash<std::string_view>()({static_cast<const char*>(host.data()), host.size()});
}

const char* holder_name(const Resident& resident) {
  // In the order of `Resident::Kind`.
  constexpr std::array names = {"'preload'", "'preload_mut'", "a Buffer", "'lend'", "'lend'"};
  return names.at(static_cast<std::size_t>(resident.kind));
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
    refuse(claim, holder, "is only partly within what ", holder_name(holder), " holds",
           holder.has_host_copy() ? ": stage all of it" : "");
}

} // namespace

void Resident::start_filling() {
  constexpr std::size_t worth_a_thread = std::size_t{16} << 20;
  const HostRange host = mirror.host();
  if (immortal<Settings>().check)
    fingerprint = fingerprint_of(host);
  if (host.size() >= worth_a_thread && !is_exiting())
    return mirror.device().start_upload(mirror.translate(host.begin), host, mirror.label, is_filled);
  mirror.upload(host);
  is_filled = true;
}

bool Resident::has_stray_write() {
  return fingerprint && !evacuated && std::exchange(fingerprint, fingerprint_of(mirror.host())) != fingerprint;
}

void Resident::report_stray_write() const {
  fail(location(*mirror.label.site), ": the host wrote to '", mirror.label.spell(), "' while ", holder_name(*this),
       " held it on ", mirror.device().name(), " (found by FERRY_CHECK)");
}

void Resident::fill_and_check() {
  mirror.device().await_uploads();
  if (has_stray_write()) {
    if (!dirty)
      is_filled = false; // A program that catches the error goes on with what the host wrote.
    report_stray_write();
  }
  if (!is_filled)
    mirror.upload(mirror.host());
  is_filled = true;
}

template <class Visit> void Residency::for_each_overlapping(HostRange host, Visit visit) {
  for (auto at = residents_.lower_bound(host.begin - std::min(host.begin, longest_));
       at != residents_.end() && at->first < host.end; ++at)
    if (!at->second.evacuated && at->second.mirror.host().overlaps(host))
      visit(at->second);
}

Resident* Residency::find(const Device& device, const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  Resident* found = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    const bool is_here = &resident.mirror.device() == &device;
    if (resident.is_exclusive() && !is_here)
      refuse(claim, resident, "is needed on ", device.name(), ", but ", holder_name(resident),
             " holds it on another device");
    check_claim(claim, resident);
    if (is_here && resident.mirror.host().contains(claim.host))
      found = &resident;
  });
  return found;
}

Resident* Residency::find_anywhere(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  Resident* found = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    if (claim.writes && (resident.kind == Resident::Kind::read_only || resident.kind == Resident::Kind::lent_read_only))
      refuse(claim, resident, "cannot be copied into, since ", holder_name(resident), " holds it read-only");
    check_claim(claim, resident);
    if (resident.is_exclusive())
      found = &resident;
  });
  return found;
}

std::optional<std::uint64_t> Residency::edition(HostRange host) {
  const std::scoped_lock lock(mutex_);
  std::optional<std::uint64_t> found;
  for_each_overlapping(host, [&](Resident& resident) {
    const bool is_lent = resident.kind >= Resident::Kind::lent_read_only; // Its owner may change it at any time.
    found = !is_lent && resident.mirror.host().contains(host) ? resident.mirror.edition() : 0;
  });
  return found;
}

Resident& Residency::add(Mirror place, Resident::Kind kind) {
  const HostRange host = place.host();
  longest_ = std::max(longest_, host.size());
  return residents_
      .emplace(std::piecewise_construct, std::tuple(host.begin), std::forward_as_tuple(std::move(place), kind))
      ->second;
}

Resident& Residency::hold(Device& device, const Claim& claim, std::uint64_t alignment) {
  const std::scoped_lock lock(mutex_);
  Resident* shared = nullptr;
  for_each_overlapping(claim.host, [&](Resident& resident) {
    const bool serves = &resident.mirror.device() == &device && resident.mirror.host().contains(claim.host);
    if (!resident.has_host_copy() && !serves) // An object may well have a Buffer among its members.
      refuse(claim, resident, "cannot be staged on ", device.name(), ", since ", holder_name(resident), " holds it");
    if (resident.has_host_copy() && (claim.writes || resident.is_exclusive()))
      refuse(claim, resident, "is staged already, and 'preload_mut' shares with no other handle");
    if (serves)
      shared = &resident;
  });
  if (shared != nullptr) {
    ++shared->holders;
    return *shared;
  }
  // NVIDIA's driver shuts down before the destructors of older globals, which may hold handles or launch.
  if (device.id().family == abi::Family::cuda && watched_.insert(&device).second)
    run_before_exit([this, &device] { evacuate(device); });
  return add(Mirror(device, claim.host, alignment, claim.label),
             claim.writes ? Resident::Kind::writable : Resident::Kind::read_only);
}

Resident& Residency::hold(Mirror place, Resident::Kind kind) {
  const std::scoped_lock lock(mutex_);
  const Claim claim{.host = place.host(), .writes = false, .label = place.label};
  for_each_overlapping(claim.host, [&](const Resident& resident) {
    refuse(claim, resident, "overlaps what ", holder_name(resident), " holds already");
  });
  return add(std::move(place), kind);
}

void Residency::evacuate(Device& device) {
  const auto device_lock = device.acquire();
  const std::scoped_lock lock(mutex_);
  device.wait();
  for (auto& [begin, resident] : residents_) {
    if (&resident.mirror.device() != &device || !resident.has_host_copy())
      continue;
    if (std::exchange(resident.dirty, false))
      resident.mirror.download(resident.mirror.host());
    resident.evacuated = true;
  }
}

void Residency::drop(Resident& resident) {
  const std::scoped_lock lock(mutex_);
  if (--resident.holders > 0)
    return;
  auto at = residents_.lower_bound(resident.mirror.host().begin);
  while (&at->second != &resident)
    ++at;
  residents_.erase(at);
  if (residents_.empty())
    longest_ = 0;
}

} // namespace ferry::runtime
