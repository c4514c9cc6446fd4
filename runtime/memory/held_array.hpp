#pragma once

#include "memory/fence.hpp"
#include "memory/mirror.hpp"

namespace ferry::runtime {

/// An array that a handle keeps on a device. Its methods need that device's lock.
struct HeldArray {
  enum class Kind : std::uint8_t { read_only, writable, buffer, lent_read_only, lent };

  HeldArray(Mirror memory, Kind held_as, std::size_t alignment);

  [[nodiscard]] bool has_host_copy() const { return kind <= Kind::writable; }
  /// Whether the device's copy is the only one to use.
  [[nodiscard]] bool is_exclusive() const { return kind != Kind::read_only; }
  [[nodiscard]] const char* holder_name() const;

  /// What its handle lets the host do.
  [[nodiscard]] HostAccess usual_access() const { return is_exclusive() ? HostAccess::none : HostAccess::read; }
  /// Whether the host has gone beyond that since the device last used it.
  [[nodiscard]] bool is_with_host() const { return has_host_copy() && access != usual_access(); }

  /// Copies the host's data in, and overlaps that with the host's work if there is much of it.
  void start_filling();
  /// Finishes that, or does it again.
  void fill();
  /// What a program hears if its unguarded code breaks the handle's rules.
  [[nodiscard]] std::string complaint() const;
  /// Fails, once, if `has_stray_write`.
  void report_stray_write();

  Mirror mirror;
  Kind kind;
  std::atomic<bool> is_filled;
  bool dirty = false;       ///< A kernel may have written it since the host last had it.
  bool was_written = false; ///< At any time.
  std::size_t holders = 1;

  // The rest is for those with a host copy.
  HostAccess access;             ///< What guarded code may do with no call to the runtime.
  Fence fence;                   ///< It allows at least that, and reads while the host's copy is not stale.
  bool has_stray_write = false;  ///< To the fence's edges, and the program has not been told.
  std::uint64_t compared_in = 0; ///< The guarded stretch in which its edges were last compared.
  bool has_ended = false;        ///< The host has it for good, though its handles live.
};

} // namespace ferry::runtime
