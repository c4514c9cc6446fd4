// One array that a handle keeps on a device.
#pragma once

#include "memory/fence.hpp"
#include "memory/mirror.hpp"

namespace ferry::runtime {

/// The array is staged by `preload` or `preload_mut`, is a `Buffer`, or is lent. Only a staged one has a host copy. The
/// methods need the device's lock.
struct HeldArray {
  enum class Kind : std::uint8_t { read_only, writable, buffer, lent_read_only, lent };

  /// The fence leaves out the last `tail_padding` bytes.
  HeldArray(Mirror memory, Kind held_as, std::size_t alignment, std::size_t tail_padding);

  [[nodiscard]] bool has_host_copy() const { return kind <= Kind::writable; }
  [[nodiscard]] bool is_lent() const { return kind >= Kind::lent_read_only; }
  /// Whether the device's copy is the only one to use.
  [[nodiscard]] bool is_exclusive() const { return kind != Kind::read_only; }
  [[nodiscard]] const char* holder_name() const;

  /// Returns what the array's handle lets the host do.
  [[nodiscard]] HostAccess usual_access() const { return is_exclusive() ? HostAccess::none : HostAccess::read; }
  /// Whether guarded code has done more than that since the device last used the array.
  [[nodiscard]] bool is_with_host() const { return has_host_copy() && access != usual_access(); }

  void renew_serial();

  /// Copies the host's data in, and overlaps that with the host's work if there is much of it.
  void start_filling();
  /// Waits for that copy, and repeats it if it failed or the host has written the array since.
  void fill();
  /// Returns the message for a program whose unguarded code breaks the handle's rules.
  [[nodiscard]] std::string complaint() const;
  /// Fails, once, if `has_stray_write`.
  void report_stray_write();

  Mirror mirror;
  Kind kind;
  std::uint64_t serial;        ///< No other has had it. It changes whenever pointers in the array may have.
  std::atomic<bool> is_filled; ///< The device has been given what the host last wrote.
  bool dirty = false;          ///< A kernel may have written it since the host last had it.
  bool was_written = false;    ///< A kernel or a copy has written it at some time.
  std::size_t holders = 1;

  // The rest is for staged arrays.
  HostAccess access;             ///< What guarded code may do with no call to the runtime.
  Fence fence;                   ///< It allows at least `access`, and reads while the host's copy is current.
  bool has_stray_write = false;  ///< The fence's edges were written, and the program has not been told yet.
  std::uint64_t compared_in = 0; ///< The guarded stretch in which its edges were last compared.
  bool has_ended = false;        ///< The host has it for good, though its handles live.
};

} // namespace ferry::runtime
