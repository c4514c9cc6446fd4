#include "devices/scalars.hpp"

#include "core/blocked_signals.hpp"

#include <cstring>

namespace ferry::runtime {
namespace {

abi::Term at_address(abi::Arithmetic op, bool is_double, const void* address) {
  return {.op = op, .is_double = is_double, .bits = reinterpret_cast<std::uintptr_t>(address)};
}

/// Gives a number's loads the addresses of their slots.
std::span<abi::Term> locate(const Scalar& number, bool is_for_host, std::span<abi::Term> room) {
  std::ranges::transform(number.terms(), room.begin(), [&](const abi::Term& term) {
    const ScalarSlot* slot = Scalar::slot_of(term);
    if (slot == nullptr)
      return term;
    return at_address(term.op, term.is_double, is_for_host ? slot->shared : slot->address());
  });
  return room.first(number.terms().size());
}

} // namespace

void Scalars::start(Allocation own, std::byte* shared) {
  memory_ = std::move(own);
  for (std::size_t k = 0; k < slot_count; ++k) {
    slots_[k].own = memory_.data() + (k * slot_size);
    slots_[k].shared = shared + (k * slot_size);
  }
}

/// It takes the first that will do, so that a loop's launches have the same arguments each time round. Many blocks
/// may do a calculation at once, so that never puts a slot to a second use.
ScalarSlot* Scalars::free_slot(bool is_shared) {
  for (ScalarSlot& slot : slots_)
    if (slot.holders.load(std::memory_order_acquire) == 0 && slot.calculation != calculation_number_ &&
        (!is_shared || slot.busy_until <= queue_.finishes())) {
      slot.is_shared = is_shared;
      slot.is_copied = false;
      slot.producer = nullptr;
      slot.uncounted_bytes = 0;
      return &slot;
    }
  return nullptr;
}

void Scalars::queue_store(std::span<const abi::Term> terms, const std::byte* to) {
  if (queued_ + terms.size() + 2 > calculation_.size())
    launch_calculator();
  std::ranges::copy(terms, &calculation_[queued_]);
  queued_ += terms.size();
  calculation_[queued_++] = at_address(abi::Arithmetic::store, terms.back().is_double, to);
}

void Scalars::note_queued(const Scalar& number) const {
  for (const abi::Term& term : number.terms())
    if (ScalarSlot* slot = Scalar::slot_of(term))
      slot->calculation = calculation_number_;
}

Scalar Scalars::slot_with(std::uint64_t bits) {
  ScalarSlot* slot = free_slot(false);
  if (slot == nullptr)
    return {};
  Scalar held(*slot, true);
  queue_store(std::array{abi::Term{.op = abi::Arithmetic::constant, .is_double = true, .bits = bits}}, slot->own);
  note_queued(held);
  return held;
}

void Scalars::launch_calculator() {
  for (Prepared& spare : prepared_)
    if (spare.slot.slot() == nullptr && queued_ + 3 <= calculation_.size())
      spare.slot = slot_with(spare.bits);
  const std::size_t count = std::exchange(queued_, 0);
  ++calculation_number_;
  if (!backend_.traits().is_gpu) {
    queue_.drain();
    return calculate(std::span(calculation_).first(count));
  }
  std::fill(calculation_.begin() + static_cast<std::ptrdiff_t>(count), calculation_.end(), abi::Term{});
  auto block = std::bit_cast<std::array<std::uint64_t, sizeof calculation_ / 8>>(calculation_);
  static const abi::Plan& no_plan = *new abi::Plan;
  queue_.launch_calculator({.kernel = calculator_.value(), // NOLINT(bugprone-unchecked-optional-access): it throws.
                            .domain = {},
                            .plan = no_plan,
                            .geometry = {},
                            .block = block,
                            .may_be_held = true});
}

Scalar Scalars::reserve(HostRange first, BoundKernel& producer, Label label) {
  constexpr std::size_t most_prepared = 4;
  Scalar held;
  if (producer.results_to_keep > 0) {
    --producer.results_to_keep;
    std::uint64_t bits = 0;
    std::memcpy(&bits, first.data(), first.size());
    const auto ready = std::ranges::find_if(
        prepared_, [&](const Prepared& spare) { return spare.bits == bits && spare.slot.slot() != nullptr; });
    if (ready != prepared_.end()) {
      held = std::exchange(ready->slot, {});
    } else {
      held = slot_with(bits);
      if (prepared_.size() == most_prepared)
        prepared_.erase(prepared_.begin());
      prepared_.push_back({.bits = bits});
    }
  } else {
    ScalarSlot* slot = free_slot(true);
    if (slot == nullptr) {
      flush();
      queue_.wait();
      slot = free_slot(true);
    }
    if (slot != nullptr) {
      std::memcpy(slot->shared, first.data(), first.size());
      held = Scalar(*slot, true);
    }
  }
  if (held.slot() == nullptr || !resume(held, first.size(), producer, label))
    return {};
  copies_.note_exchange(Direction::to_device, first.size(), label);
  return {*held.slot(), first.size() == sizeof(double)};
}

bool Scalars::resume(const Scalar& result, std::size_t bytes, BoundKernel& producer, Label label) {
  ScalarSlot* slot = result.slot();
  if (slot == nullptr || slot->holders != 1)
    return false;
  slot->producer = &producer;
  slot->label = label;
  slot->uncounted_bytes = bytes;
  return true;
}

bool Scalars::would_calculate() {
  constexpr unsigned worthwhile = 16;
  if (++chances_ == worthwhile) {
    const BlockedSignals blocked;
    calculator_ = backend_.traits().is_gpu ? backend_.load_calculator() : LoadedKernel();
  }
  return calculator_.has_value();
}

std::optional<std::uint32_t> Scalars::offset_of(Scalar& number) {
  constexpr unsigned trust = 8; // A kernel's next results are likely to go the same way.
  for (const abi::Term& term : number.terms())
    if (ScalarSlot* slot = Scalar::slot_of(term)) {
      note_use(*slot);
      if (slot->producer != nullptr)
        slot->producer->results_to_keep = trust;
    }
  if (number.slot() == nullptr || number.slot()->is_shared) {
    ScalarSlot* slot = free_slot(false);
    if (slot == nullptr)
      return std::nullopt;
    Scalar result(*slot, number.terms().back().is_double);
    std::array<abi::Term, Scalar::most_terms> room; // NOLINT(cppcoreguidelines-pro-type-member-init)
    queue_store(locate(number, false, room), slot->own);
    note_queued(number);
    note_queued(result);
    number = std::move(result);
  }
  return number.slot()->own - memory_.data();
}

void Scalars::request(const Scalar& number) {
  for (const abi::Term& term : number.terms())
    if (ScalarSlot* slot = Scalar::slot_of(term); slot != nullptr && !slot->is_shared && !slot->is_copied) {
      queue_store(std::array{at_address(abi::Arithmetic::load, true, slot->own)}, slot->shared);
      slot->is_copied = true;
      slot->busy_until = queue_.finishes() + 1;
    }
}

void Scalars::read(const Scalar& number, HostRange to) {
  flush();
  for (const abi::Term& term : number.terms())
    if (ScalarSlot* slot = Scalar::slot_of(term)) {
      if (slot->busy_until > queue_.finishes())
        queue_.wait();
      if (slot->uncounted_bytes != 0)
        copies_.note_exchange(Direction::to_host, std::exchange(slot->uncounted_bytes, 0), slot->label);
    }
  if (const ScalarSlot* slot = number.slot()) { // It may be of any type.
    std::memcpy(to.data(), slot->shared, to.size());
    return;
  }
  Calculation room; // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::size_t count = locate(number, true, room).size();
  room[count] = at_address(abi::Arithmetic::store, room[count - 1].is_double, to.data());
  calculate(std::span(room).first(count + 1));
}

} // namespace ferry::runtime
