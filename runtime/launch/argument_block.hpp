// Fills in the values that travel with a launch.
#pragma once

#include "devices/device.hpp"
#include "launch/arena.hpp"
#include "launch/reach.hpp"
#include "memory/promises.hpp"

namespace ferry::runtime {

/// Returns where in the host's memory a launch value of the kind `bytes` lies.
inline HostRange range_of(const abi::Value& value, const Reach& reach) {
  const ReachedObject& object = reach.objects[value.source];
  const std::uintptr_t begin = object.host.begin + value.offset;
  return object.exists ? HostRange{.begin = begin, .end = begin + value.size} : HostRange();
}

/// The numbers come first, since the proof needs them, and the proof decides where on the device the leaves go.
class ArgumentBlock {
public:
  /// Stores the numbers. The caller must hold no device's lock, since they may have to come back from a device.
  ArgumentBlock(Device& device, BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                LazyTransfers& lazy);

  /// Stores the bounds of the raw pointers' arrays, as the reach now has them.
  void store_bounds();

  /// Stores the addresses. The leaves must have been placed, and the caller holds the device's lock. The block names
  /// the launch's status, so this also begins the launch for the device's `FaultWatch`, and fails if an earlier fault
  /// has spoiled memory that the launch uses.
  void store_addresses(const std::byte* partials, const Arenas& arenas, const LaunchTag& tag, bool may_fault);

  /// Whether some of the values were promised, and have not been stored yet.
  [[nodiscard]] bool lacks_values() const { return !promised_.empty(); }
  /// Stores those, as late values if that is allowed, or else by waiting for them. Returns whether they are late. The
  /// caller holds the thread's lock and the device's.
  bool store_promised(Promises& promises, bool may_be_late);

  /// Stores the bounds of the leaves' parts, once those are settled.
  void store_parts();

  /// Stores what a variant that reshapes the kernel's loops needs besides. `domain` is in the order of its schedule,
  /// and `settings` in that of `abi::Setting`.
  void store_schedule(const abi::Schedule& schedule, const abi::Domain& domain,
                      const std::array<std::uint32_t, 5>& settings);

  void store(const abi::Value& value, std::optional<std::uint64_t> word);

  std::pmr::vector<std::uint64_t> words;

private:
  std::byte* place_of(const abi::Value& value) { return reinterpret_cast<std::byte*>(words.data()) + value.position; }
  void store_bytes(const abi::Value& value);
  [[nodiscard]] std::optional<std::uint64_t> number_for(const abi::Value& value, const abi::Domain& domain) const;
  [[nodiscard]] std::uintptr_t device_address(HostRange host) const;
  [[nodiscard]] std::uintptr_t address_of(const ReachedLeaf& reached) const;
  [[nodiscard]] std::uint64_t distance_of(const abi::Value& value) const;

  Device& device_;
  BoundKernel& kernel_;
  const Reach& reach_;
  std::pmr::vector<const abi::Value*> promised_;
};

/// `purpose` is for the message, as in "partial results".
Allocation allocate_or_fail(Device& device, const BoundKernel& kernel, std::size_t bytes, const char* purpose);

/// If the block is too large to pass, this moves it to device memory, and leaves its address in its place.
Allocation spill_if_large(Device& device, const BoundKernel& kernel, std::pmr::vector<std::uint64_t>& block);

} // namespace ferry::runtime
