// What handles keep on devices. It follows the storage, not the object that owns the storage.
#pragma once

#include "memory/mirror.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace ferry::runtime {

/// Its methods need its device's lock.
struct Resident {
  enum class Kind : std::uint8_t { read_only, writable, buffer, lent_read_only, lent };

  Resident(Mirror place, Kind held_as) : mirror(std::move(place)), kind(held_as), is_filled(!has_host_copy()) {}

  [[nodiscard]] bool has_host_copy() const { return kind <= Kind::writable; }
  /// Whether the device's copy is the only one to use.
  [[nodiscard]] bool is_exclusive() const { return kind != Kind::read_only; }

  /// Copies the host's data in, and overlaps that with the host's work if there is much of it.
  void start_filling();
  /// Before the device uses it.
  void prepare() {
    if (!is_filled.load(std::memory_order_acquire) || fingerprint) [[unlikely]]
      fill_and_check();
  }
  void mark_written() {
    dirty = true;
    mirror.end_edition();
  }
  /// Under FERRY_CHECK, whether the host has written its copy since the last look.
  bool has_stray_write();
  [[noreturn]] void report_stray_write() const;

  Mirror mirror;
  Kind kind;
  std::atomic<bool> is_filled;
  bool dirty = false; ///< A kernel may have written it.
  bool evacuated = false;
  std::size_t holders = 1; ///< Only what is read-only has several.
  std::optional<std::size_t> fingerprint;

private:
  void fill_and_check();
};

/// Who wants some host memory, and how.
struct Claim {
  HostRange host;
  bool writes;
  Label label;
};

/// The caller holds the lock of the device that it names, which keeps that device's residents alive.
class Residency {
public:
  /// The resident of `device` that holds all of the claim; null if the host's copy is the one to use.
  /// Fails if the claim conflicts with what is staged.
  Resident* find(const Device& device, const Claim& claim);
  /// The same for a copy, which takes the data wherever it is. It needs no lock, but a handle that lives.
  Resident* find_anywhere(const Claim& claim);
  /// See `ferry_v1_edition`. Nothing if no handle holds the range. It needs no lock.
  std::optional<std::uint64_t> edition(HostRange host);

  /// Stages a range, or shares a read-only one that holds it. Fails if that conflicts with what is staged.
  Resident& hold(Device& device, const Claim& claim, std::uint64_t alignment);
  /// Registers memory that is on a device alone.
  Resident& hold(Mirror place, Resident::Kind kind);
  /// Copies nothing.
  void drop(Resident& resident);

  /// Brings back what is staged on a device, and makes launches ignore it. It takes the device's lock itself.
  void evacuate(Device& device);

private:
  template <class Visit> void for_each_overlapping(HostRange host, Visit visit);
  Resident& add(Mirror place, Resident::Kind kind);

  std::mutex mutex_;
  std::multimap<std::uintptr_t, Resident> residents_; ///< By their first byte.
  std::size_t longest_ = 0;
  std::set<const Device*> watched_;
};

} // namespace ferry::runtime
