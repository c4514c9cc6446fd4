// Keeps the arrays of plain launches on a device until the host needs them.
#pragma once

#include "core/node_pool.hpp"
#include "levels/scattered.hpp"
#include "memory/twin.hpp"

#include <ferry/abi/lazy.hpp>

namespace ferry::runtime {

/// The arrays that one thread's plain launches have left on one device, and which side has each byte's latest value.
/// Every method that changes it needs the device's lock. A failure leaves it consistent. A parameter named `placed` is
/// a range that `place` has been called for.
class Shelf {
public:
  explicit Shelf(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] bool is_empty() const { return arrays_.empty() && scattered.is_empty(); }
  /// Whether the host may not touch the range in that way until it calls `vacate`.
  [[nodiscard]] bool obstructs(HostRange host, abi::Touch how) const {
    return obstacles(how).overlaps(host) || (!scattered.is_empty() && scattered.obstructs(host, how));
  }
  /// For a range that it does not obstruct: a wide one around that which it does not either.
  [[nodiscard]] HostRange gap_around(HostRange host, abi::Touch how) const {
    return obstacles(how).gap_around(host).within(scattered.gap_around(host, how));
  }

  /// Returns the mirror of a range that a launch can use as it is, and then has no more need to tell the shelf. That is
  /// so if the device has all of `part`, and is newer than the host in all of `written`. It may return null regardless.
  Mirror* if_ready(HostRange part, HostRange written, std::uint64_t alignment, Label label) {
    Array* array = ready_[slot_of(part)];
    if (array == nullptr || !array->all_current.contains(part) || array->mirror.alignment() < alignment ||
        (written.size() != 0 && !array->all_newer.contains(written)))
      return nullptr;
    array->begin_use(label);
    return &array->mirror;
  }
  /// Lets `if_ready` find a range that a launch has just used.
  void note_ready(HostRange part, HostRange written);

  /// Finds device memory for a range, and copies nothing in. If it can, it takes enough for the `room` around the
  /// range, which later launches may use. That may move the ranges that overlap it. Returns whether the range is both
  /// new to the shelf and in a shared mapping.
  bool place(HostRange part, HostRange room, std::uint64_t alignment, Label label);
  [[nodiscard]] Mirror& mirror_of(HostRange placed);
  /// Returns the first of the flat arrays that overlap a range, or null.
  [[nodiscard]] const Mirror* mirror_overlapping(HostRange host) const {
    const auto at = arrays_.upper_bound(host.begin);
    return at != arrays_.end() && at->second.mirror.host().overlaps(host) ? &at->second.mirror : nullptr;
  }
  /// Changes whenever a range that was there already is moved or vacated.
  [[nodiscard]] std::uint64_t moves() const { return moves_; }

  [[nodiscard]] bool lacks_some(HostRange placed) const { return current_.first_absent(placed).size() != 0; }
  /// Returns the range's edition, or zero unless the device has the latest value of all of the range.
  std::uint64_t edition(HostRange host);
  /// Returns the range to send for one that the device lacks. If launches have been working their way through the array
  /// a little at a time, it takes in more and more of what lies ahead within `whole`.
  HostRange with_lead(HostRange placed, HostRange whole);
  /// Copies in what the device lacks.
  void send(HostRange placed);
  /// Takes the device's copy of a range to be as good as the host's, whatever it holds.
  void adopt(HostRange placed, bool will_be_written);
  /// Call this before `send` if a launch writes an unknown part of the range, in whole units of that many bytes. If
  /// another thread or process could write the rest meanwhile, the array gets a `Twin`, so that those writes survive.
  void expect_sparse_writes(HostRange placed, std::size_t unit, bool others_may_write);
  /// Notes that a launch has written the range. `is_dense` says that it wrote every byte. Returns whether the obstacles
  /// grew.
  bool mark_written(HostRange placed, bool is_dense);

  /// Makes a range safe for the host to touch: brings back what it needs, and marks the device's copy as stale if it
  /// writes. Unless `exactly`, it adds a margin for the touches that tend to follow.
  void vacate(HostRange host, abi::Touch how, bool exactly);
  /// Brings back a range, and takes it off the device with the rest of any row or array that it overlaps.
  void evict(HostRange host);
  /// Notes that a guard has had to move its window to a range, which must be safe to touch. If the arrays on either
  /// side have now cost more in that way than copying them would, it returns them, to be vacated.
  std::array<HostRange, 2> blame_neighbours(HostRange host, abi::Touch how);
  /// It needs only the thread's lock, and works for any address that the thread is about to use.
  [[nodiscard]] bool lies_in_shared_mapping(std::uintptr_t address);
  /// Whether another process may have any of the arrays.
  [[nodiscard]] bool holds_shared_mapping() const { return holds_shared_; }
  /// Brings back what launches have written to the arrays in shared mappings.
  void fetch_shared_mappings();
  /// Frees the arrays that a failed launch placed and never filled.
  void drop_unfilled();
  /// Frees every array, and copies nothing.
  void clear();

  Scattered scattered;     ///< No piece of its packs overlaps a flat array.
  bool owes_wait = false;  ///< A launch returned before it finished, only because it was lazy.
  bool owes_flush = false; ///< The device's queue may hold a launch, which code without guards must find started.

private:
  struct Array {
    Mirror mirror;
    HostRange all_current, all_newer; ///< Parts of `current_` and of `newer_`, which need no search.
    Friction friction;
    unsigned sendings = 0;                ///< How many launches have lacked some of it, since the host last touched it.
    std::array<std::uint16_t, 4> slots{}; ///< Nowhere else does `ready_` point to it.
    bool is_used = false;                 ///< A copy or a kernel has used the device's memory.
    bool is_shared = false;
    std::optional<Twin> twin;

    void begin_use(Label label) {
      mirror.label = label;
      friction = {};
    }
  };
  using Arrays = std::pmr::map<std::uintptr_t, Array>;

  static constexpr unsigned slot_bits = 10;
  static std::size_t slot_of(HostRange part) { return (part.begin * 0x9e37'79b9'7f4a'7c15) >> (64 - slot_bits); }
  [[nodiscard]] const RangeSet& obstacles(abi::Touch how) const { return how == abi::Touch::read ? newer_ : current_; }
  Arrays::iterator erase(Arrays::iterator array);

  auto first_overlapping(HostRange host) { return arrays_.upper_bound(host.begin); }
  bool join(HostRange host, std::uint64_t alignment, Label label, std::uintptr_t used);
  void fetch(Array& array, HostRange part);
  void outdate(Array& array, HostRange part);

  Device& device_;
  NodePool nodes_;
  Arrays arrays_{&nodes_};   ///< By their ends. They are disjoint.
  RangeSet current_{nodes_}; ///< Where the device has the latest value.
  RangeSet newer_{nodes_};   ///< Where only the device has it.
  RangeSet twinned_{nodes_}; ///< The part of `current_` that comes back through a twin.
  /// Pages that have been found to be private. The shelf is cleared before the thread could know of a new mapping.
  RangeSet private_pages_{nodes_};
  std::array<Array*, std::size_t{1} << slot_bits> ready_{};
  std::uint64_t moves_ = 0;
  bool holds_shared_ = false;
};

} // namespace ferry::runtime
