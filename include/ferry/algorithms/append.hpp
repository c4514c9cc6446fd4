// `Append`, through which a kernel adds any number of values to a vector.
//
// Each value takes the next free slot of an array on the device, together with its index's place in the serial loop. A
// stable sort by those places then gives the serial loop's order.
#pragma once

#include <ferry/algorithms/sorting.hpp>

#include <memory>
#include <string>
#include <vector>

namespace ferry {
namespace detail {

template <class T> struct AppendSlots {
  std::span<std::uint64_t> count, places;
  std::span<T> values;
};

} // namespace detail

/// A kernel's parameter. The launch passes a `std::vector<T>`, whose capacity must suffice for what it gains.
template <class T> class Append {
  static_assert(detail::Plain<T> && !std::is_same_v<T, bool>, "ferry: Append takes plain data, but not bool");

public:
  /// Lets the host call a kernel as a function, which then appends to the vector directly.
  Append(std::vector<T>& vector) : vector_(&vector) {}
  explicit Append(const detail::AppendSlots<T>& slots) : slots_(slots) {}

  void push_back(const T& value) const {
    if (!detail::in_kernel)
      return vector_->push_back(value);
    const std::uint64_t slot = __atomic_fetch_add(&slots_.count[0], 1, __ATOMIC_RELAXED);
    if (slot < slots_.places.size() && slot < slots_.values.size()) {
      ferry::unchecked(slots_.places[slot]) = detail::serial_place();
      ferry::unchecked(slots_.values[slot]) = value;
    }
  }

private:
  std::vector<T>* vector_ = nullptr;
  detail::AppendSlots<T> slots_;
};

namespace detail {

/// The launch's argument for an `Append`.
template <class T> class Appending {
public:
  Appending(std::vector<T>& vector) : vector_(&vector) {}

  [[nodiscard]] const void* target() const { return vector_; }
  [[nodiscard]] const AppendSlots<T>& slots() const { return slots_; }

  void prepare(const auto& caller) {
    const std::size_t room = vector_->capacity() - vector_->size();
    arrays_ = std::make_shared<Arrays>(caller.zeros(1), caller.template scratch<std::uint64_t>(room),
                                       caller.template scratch<T>(room));
    slots_ = {arrays_->count, arrays_->places, arrays_->values};
  }

  void require_room(const auto& caller) {
    arrays_->count.copy_to({&count_, 1}, 0, caller.place());
    if (count_ > slots_.values.size())
      caller.refuse("the kernel appends " + std::to_string(count_) + " values to a vector that has room for " +
                    std::to_string(slots_.values.size()) + ": reserve more");
  }

  void deliver(const auto& caller, std::uint64_t indices) {
    std::less<> less;
    detail::sort_pairs(caller, slots_.places.data(), slots_.values.data(), count_, less,
                       static_cast<unsigned>(std::bit_width(indices - 1)));
    const std::size_t size = vector_->size();
    vector_->insert(vector_->end(), count_, blank<T>());
    const auto take_back = [&](std::vector<T>* vector) { vector->erase(vector->begin() + size, vector->end()); };
    std::unique_ptr<std::vector<T>, decltype(take_back)> unless_copied(vector_, take_back);
    detail::copy_elements(caller, slots_.values.data(), count_, vector_->data() + size);
    static_cast<void>(unless_copied.release());
  }

private:
  struct Arrays {
    Buffer<std::uint64_t> count, places;
    Buffer<T> values;
  };

  std::vector<T>* vector_;
  std::shared_ptr<Arrays> arrays_;
  AppendSlots<T> slots_;
  std::uint64_t count_ = 0;
};

template <class Parameter, class T> struct Passing<Parameter, Append<T>> : PlainPassing<Appending<T>> {
  static constexpr bool has_steps = true;

  static Append<T> hand_over(const Appending<T>& appending, auto& /*state*/, auto /*rank*/) {
    return Append<T>(appending.slots());
  }

  /// Runs `launch`, which has those arguments and that many indices, and the steps around it. No vector grows unless
  /// all have room.
  template <class Tag>
  static void surround(const abi::DeviceId* device, std::uint64_t indices, const auto& launch, auto&... arguments) {
    const Caller<Tag> caller(device != nullptr ? std::optional(Device(*device)) : std::nullopt);
    const auto each = [&](const auto& work) {
      const auto visit = [&]<class Argument>(Argument& argument) {
        if constexpr (requires { argument.require_room(caller); })
          work(argument);
      };
      (visit(arguments), ...);
    };
    std::vector<const void*> targets;
    each([&](auto& appending) {
      if (std::ranges::count(targets, appending.target()) != 0)
        caller.refuse("two Append parameters have the same vector");
      targets.push_back(appending.target());
      appending.prepare(caller);
    });
    launch();
    each([&](auto& appending) { appending.require_room(caller); });
    each([&](auto& appending) { appending.deliver(caller, indices); });
  }
};

} // namespace detail
} // namespace ferry
