// The numbers that kernels have left, or will leave, on a device, and the arithmetic that is done on them there.
#pragma once

#include "devices/calculator.hpp"
#include "devices/copies.hpp"

namespace ferry::runtime {

/// Room for one number, both in the device's own memory and in memory that the host addresses too.
struct ScalarSlot {
  std::byte *own = nullptr, *shared = nullptr;
  std::atomic<unsigned> holders = 0;
  bool is_shared = true;         ///< Which of the two kernels use.
  bool is_copied = false;        ///< If that is `own`: whether a copy of its number to `shared` has been queued.
  std::uint64_t busy_until = 0;  ///< Kernels may use `shared` until the queue has finished this many times.
  std::uint64_t calculation = 0; ///< The number of the latest that uses it.
  // These are set if a reduction leaves its result here.
  BoundKernel* producer = nullptr;
  Label label;
  std::size_t uncounted_bytes = 0; ///< They count as a copy once the host reads them.

  [[nodiscard]] std::byte* address() const { return is_shared ? shared : own; }
};

/// A number that is yet to be computed, as terms in postfix order. It holds the slots that its loads have in their
/// bits. Only its owner's thread lock protects it.
class Scalar {
public:
  static constexpr std::size_t most_terms = 14;

  Scalar() {} // NOLINT(*-use-equals-default, *-member-init): clearing the terms would slow each reduction.
  Scalar(ScalarSlot& slot, bool is_double) : Scalar() {
    append({.op = abi::Arithmetic::load, .is_double = is_double, .bits = reinterpret_cast<std::uintptr_t>(&slot)});
  }
  Scalar(Scalar&& other) noexcept : Scalar() { *this = std::move(other); }
  Scalar& operator=(Scalar&& other) noexcept {
    release();
    count_ = std::exchange(other.count_, 0);
    for (std::size_t k = 0; k < count_; ++k)
      terms_[k] = other.terms_[k];
    return *this;
  }
  ~Scalar() { release(); }

  static ScalarSlot* slot_of(const abi::Term& term) {
    return term.op == abi::Arithmetic::load ? reinterpret_cast<ScalarSlot*>(term.bits) : nullptr;
  }
  [[nodiscard]] std::span<const abi::Term> terms() const { return {terms_.data(), count_}; }
  /// Returns null unless the number is just what one slot has.
  [[nodiscard]] ScalarSlot* slot() const { return count_ == 1 ? slot_of(terms_[0]) : nullptr; }

  /// Returns false if there is no room.
  bool append(const abi::Term& term) {
    if (count_ == most_terms)
      return false;
    if (ScalarSlot* slot = slot_of(term))
      ++slot->holders;
    terms_[count_++] = term;
    return true;
  }

private:
  void release() {
    for (const abi::Term& term : terms())
      if (ScalarSlot* slot = slot_of(term))
        --slot->holders;
    count_ = 0;
  }

  union {
    std::array<abi::Term, most_terms> terms_;
  };
  std::size_t count_ = 0;
};

/// Its methods need the device's lock. What they ask of the device is started by `flush`.
class Scalars {
public:
  static constexpr std::size_t slot_count = 256, slot_size = 8;

  Scalars(Backend& backend, Queue& queue, const Copies& copies) : backend_(backend), queue_(queue), copies_(copies) {}

  /// Both places have room for all the slots.
  void start(Allocation own, std::byte* shared);
  /// The address that kernels add a slot's `offset_of` to.
  [[nodiscard]] const std::byte* base() const { return memory_.data(); }

  /// Returns a slot for a reduction's result, which starts with what the host has there. It is empty if none is free.
  /// The slot is in the device's own memory if the kernel's results have lately gone into other launches.
  Scalar reserve(HostRange first, BoundKernel& producer, Label label);
  /// Call this for a launch that goes on with an earlier one's result. Returns false if something else holds that too.
  static bool resume(const Scalar& result, std::size_t bytes, BoundKernel& producer, Label label);

  /// Call this for each slot that a launch writes, with no wait between this and the launch.
  void note_write(ScalarSlot& slot) {
    slot.is_copied = false;
    note_use(slot);
  }

  /// Whether `offset_of` is worth its while. It is not at first, since the calculator takes long to load.
  bool would_calculate();
  /// Has the device compute the number, and returns where it will be. Returns nothing if no slot is free.
  std::optional<std::uint32_t> offset_of(Scalar& number);
  void flush() {
    if (queued_ != 0)
      launch_calculator();
  }

  /// Call this for each of some numbers, and then `read` for each. That way they share one wait.
  void request(const Scalar& number);
  void read(const Scalar& number, HostRange to);

private:
  ScalarSlot* free_slot(bool is_shared);
  void note_use(ScalarSlot& slot) { slot.busy_until = slot.is_shared ? queue_.finishes() + 1 : slot.busy_until; }
  /// Queues the terms and a store of their result.
  void queue_store(std::span<const abi::Term> terms, const std::byte* to);
  void note_queued(const Scalar& number) const;
  Scalar slot_with(std::uint64_t bits);
  void launch_calculator();

  Backend& backend_;
  Queue& queue_;
  const Copies& copies_;
  Allocation memory_;
  std::array<ScalarSlot, slot_count> slots_;

  std::uint64_t chances_ = 0; ///< How often `would_calculate` has been asked.
  std::optional<LoadedKernel> calculator_;
  Calculation calculation_{};
  std::size_t queued_ = 0;
  std::uint64_t calculation_number_ = 1;
  /// A reduction's slot must be given its first value. Each run of the calculator prepares those that were taken since
  /// the last, so that the next reductions need no run of their own.
  struct Prepared {
    std::uint64_t bits;
    Scalar slot; ///< It is empty once it has been taken.
  };
  std::vector<Prepared> prepared_;
};

} // namespace ferry::runtime
