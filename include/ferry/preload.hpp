// `preload` and `preload_mut`, which stage data: they keep it on a device for as long as a handle lives.
#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/contiguous.hpp>
#include <ferry/detail/site.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/device.hpp>
#include <ferry/error.hpp>

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {

/// The object that a `preload` passes to the runtime. The plugin works out which arrays can be found from it.
template <class T, bool Mutable> struct Stage {
  T& object;
};

/// Says that a type which is no container itself only refers to one's elements.
template <class T> inline constexpr bool is_view = false;

/// A container that does not own its elements, such as a span. A handle keeps a copy of a view rather than its address,
/// so a view may be a temporary.
template <class T>
concept View = is_view<std::remove_const_t<T>> || (requires { typename Container<std::remove_const_t<T>>::Element; } &&
                                                   std::is_trivially_destructible_v<T>);

} // namespace detail

/// A handle that keeps an object's arrays on a device while it lives. `T` is const if kernels may only read them. A
/// launch accepts the handle wherever it accepts the object.
///
/// The destructor does not throw, so that a handle can be a member of any class. It leaves a kernel's fault for a later
/// call to report.
template <class T> class [[nodiscard]] Staged {
public:
  Staged() = default;

  /// Stages `object`. Only `preload` and `preload_mut` call this.
  template <class Tag, bool Mutable>
  Staged(Tag* /*tag*/, std::bool_constant<Mutable> /*mutable*/, const abi::DeviceId* device, T& object) {
    if constexpr (detail::View<T>)
      object_.emplace(object);
    else
      object_ = std::addressof(object);
    const detail::Stage<T, Mutable> root{object};
    detail::check(abi::ferry_v1_stage(detail::site<detail::Stage<T, Mutable>, Tag>(), device, &root, &staging_));
  }

  /// Takes over memory that `lend` has already registered with the runtime.
  Staged(const T& view, abi::Staging* staging)
    requires detail::View<T>
      : object_(view), staging_(staging) {}

  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  Staged(Staged&& other) noexcept : object_(other.object_), staging_(std::exchange(other.staging_, nullptr)) {}

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): handing the old data back can report a fault.
  Staged& operator=(Staged&& other) noexcept(false) {
    if (this != &other) {
      release();
      std::destroy_at(&object_); // Assigning a view such as Eigen::Map would copy its elements.
      std::construct_at(&object_, other.object_);
      staging_ = std::exchange(other.staging_, nullptr);
    }
    return *this;
  }

  ~Staged() {
    const abi::Failure failure = staging_ != nullptr ? abi::ferry_v1_release(staging_, true) : nullptr;
    if (failure != nullptr && std::uncaught_exceptions() == 0)
      abi::ferry_v1_die(failure);
  }

  /// Brings back what kernels wrote, and lets the host use the object again. A second call does nothing.
  void release() {
    if (staging_ != nullptr)
      detail::check(abi::ferry_v1_release(std::exchange(staging_, nullptr), false));
  }

  /// Returns the object that was staged. The host may ask for its size, but must still keep the rules of `preload` or
  /// `preload_mut` for its elements.
  [[nodiscard]] T& get() const {
    if (!object_)
      detail::check("ferry: this handle is empty: it does not come from preload or preload_mut");
    return *object_; // NOLINT(bugprone-unchecked-optional-access): a failed check does not return.
  }

private:
  mutable std::conditional_t<detail::View<T>, std::optional<std::remove_const_t<T>>, T*> object_{};
  abi::Staging* staging_ = nullptr;
};

/// The handle that `preload`, `preload_mut` and `lend` return. Unlike its base's, its destructor throws if a kernel has
/// faulted, as `release` does.
template <class T> class [[nodiscard]] Preloaded : public Staged<T> {
public:
  using Staged<T>::Staged;
  Preloaded() = default;
  Preloaded(Staged<T>&& other) noexcept : Staged<T>(std::move(other)) {}
  Preloaded(Preloaded&&) noexcept = default;
  Preloaded& operator=(Preloaded&&) = default; // NOLINT(performance-noexcept-move-constructor): as in its base.

  ~Preloaded() noexcept(false) {
    if (std::uncaught_exceptions() == 0)
      this->release();
  }
};

namespace detail {

template <class T> inline constexpr bool is_staged = false;
template <class T> inline constexpr bool is_staged<Staged<T>> = true;
template <class T> inline constexpr bool is_staged<Preloaded<T>> = true;

/// Returns the staged object if the argument is a handle, and otherwise the argument itself.
template <class T> decltype(auto) unwrap(T&& argument) {
  if constexpr (is_staged<std::remove_cvref_t<T>>)
    return argument.get();
  else
    return std::forward<T>(argument);
}

template <bool Mutable, class Tag, class Argument> auto stage(const abi::DeviceId* device, Argument&& argument) {
  using T = std::remove_reference_t<Argument>;
  static_assert(std::is_lvalue_reference_v<Argument> || View<T>,
                "ferry: a temporary cannot be staged, since it would die before its handle");
  return Preloaded<std::conditional_t<Mutable, T, const T>>(static_cast<Tag*>(nullptr), std::bool_constant<Mutable>{},
                                                            device, argument);
}

} // namespace detail

/// Copies an object's arrays to the device. While the handle lives, the host may read their elements but not write
/// them.
template <class T, class Tag = detail::Unique<decltype([] {})>> auto preload(T&& object) {
  return detail::stage<false, Tag>(nullptr, std::forward<T>(object));
}

template <class T, class Tag = detail::Unique<decltype([] {})>> auto preload(const Device& device, T&& object) {
  return detail::stage<false, Tag>(&device.id(), std::forward<T>(object));
}

/// Copies an object's arrays to the device, where kernels may write them. While the handle lives, the host may not
/// touch their elements.
template <class T, class Tag = detail::Unique<decltype([] {})>> auto preload_mut(T&& object) {
  return detail::stage<true, Tag>(nullptr, std::forward<T>(object));
}

template <class T, class Tag = detail::Unique<decltype([] {})>> auto preload_mut(const Device& device, T&& object) {
  return detail::stage<true, Tag>(&device.id(), std::forward<T>(object));
}

} // namespace ferry
