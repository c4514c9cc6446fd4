// Turns a call of `offload` into a root object for the runtime, and into the functions that a device runs.
#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/signature.hpp>
#include <ferry/detail/site.hpp>
#include <ferry/error.hpp>
#include <ferry/preload.hpp>
#include <ferry/shape.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class T> inline constexpr bool is_staged = false;
template <class T> inline constexpr bool is_staged<Staged<T>> = true;

/// A handle stands for its object.
template <class T> decltype(auto) unwrap(T&& argument) {
  if constexpr (is_staged<std::remove_cvref_t<T>>)
    return argument.get();
  else
    return std::forward<T>(argument);
}

/// The root refers to every argument, also to one that the kernel takes by value.
template <std::size_t Position, class Parameter> struct Slot {
  std::conditional_t<std::is_reference_v<Parameter>, Parameter, const Parameter>& argument;
};

template <class Positions, class... Parameters> struct Slots;
template <std::size_t... Position, class... Parameters>
struct Slots<std::index_sequence<Position...>, Parameters...> : Slot<Position, Parameters>... {};

/// The root of a launch's plan. The plugin reads the template arguments, and knows the members by name.
template <class Body, class Indices, class Parameters> struct Launch;

template <class Body, class... Indices, class... Parameters>
struct Launch<Body, List<Indices...>, List<Parameters...>> {
  Body& callable;
  Slots<std::index_sequence_for<Parameters...>, Parameters...> slots;

  /// Runs one index.
  static void body(const Launch& root) { call(root.callable, root.slots, std::index_sequence_for<Indices...>{}); }

  /// What each device thread runs. The plugin puts the call of `body` into a loop over the thread's indices.
  static void thread(const Launch& root) { body(root); }

  /// Takes the arguments as the kernel would, so that they convert on the host.
  template <class Tag>
  static void run(const abi::DeviceId* device, const abi::Domain& domain, Body& callable, Parameters... arguments) {
    const Launch root{callable, {{arguments}...}};
    if (false) // NOLINT(readability-simplify-boolean-expr): instantiates the device's side, and emits none of it.
      thread(root);
    check(abi::ferry_v1_launch(site<Launch, Tag>(), device, &domain, &root));
  }

private:
  template <std::size_t... Position, std::size_t... Dimension>
  static void call(Body& callable, const Slots<std::index_sequence<Position...>, Parameters...>& all,
                   std::index_sequence<Dimension...> /*rank*/) {
    if constexpr (is_named<Body>)
      static_cast<void>(
          kernel_of(static_cast<Body*>(nullptr))(static_cast<std::remove_cvref_t<Indices>>(current_index(Dimension))...,
                                                 static_cast<const Slot<Position, Parameters>&>(all).argument...));
    else
      static_cast<void>(callable(static_cast<std::remove_cvref_t<Indices>>(current_index(Dimension))...,
                                 static_cast<const Slot<Position, Parameters>&>(all).argument...));
  }

  template <auto Kernel> static consteval auto kernel_of(Named<Kernel>* /*body*/) { return Kernel; }
};

/// A call that does not fit its kernel. `Fits` has a flag for each argument, if their number is right.
template <class Body, std::size_t Rank, class Parameters, class Arguments, bool... Fits> struct Mismatch {};

template <class T>
concept IndexParameter = std::integral<std::remove_cvref_t<T>> && std::is_convertible_v<std::remove_cvref_t<T>, T>;

template <class Argument, class Parameter>
concept Binds = std::is_convertible_v<Argument, Parameter> && !std::is_rvalue_reference_v<Parameter> &&
                std::is_convertible_v<decltype(Slot<0, Parameter>::argument), Parameter>;

template <class Tag, std::size_t Rank, class Body, class... Indices, class... Parameters, class... Arguments>
void launch_with(List<Indices...> /*indices*/, List<Parameters...> /*parameters*/, const abi::DeviceId* device,
                 const abi::Domain& domain, Body& callable, Arguments&&... arguments) {
  using All = List<Indices..., Parameters...>;
  if constexpr (sizeof...(Indices) != Rank || sizeof...(Parameters) != sizeof...(Arguments) ||
                !(IndexParameter<Indices> && ...))
    site<Mismatch<Body, Rank, All, List<Arguments...>>, Tag>();
  else if constexpr (!(Binds<Arguments, Parameters> && ...))
    site<Mismatch<Body, Rank, All, List<Arguments...>, Binds<Arguments, Parameters>...>, Tag>();
  else if constexpr (!is_named<Body> &&
                     !std::is_invocable_v<Body&, Indices..., decltype(Slot<0, Parameters>::argument)...>)
    site<Mismatch<Body, Rank, All, List<Arguments...>, Binds<Arguments, Parameters>...>, Tag>();
  else
    Launch<Body, List<Indices...>, List<Parameters...>>::template run<Tag>(device, domain, callable,
                                                                           std::forward<Arguments>(arguments)...);
}

template <class Tag, class Space, class Callable, class... Arguments>
void launch(const abi::DeviceId* device, Space space, Callable&& callable, Arguments&&... arguments) {
  using Body = std::remove_reference_t<Callable>;
  constexpr std::size_t rank = ShapeTraits<Space>::rank;
  using All =
      decltype(parameters<Body, typename ShapeTraits<Space>::Index, Arguments...>(std::make_index_sequence<rank>{}));
  launch_with<Tag, rank>(typename Split<rank, All>::Indices{}, typename Split<rank, All>::Rest{}, device,
                         Shape<rank>(space).domain(), callable, std::forward<Arguments>(arguments)...);
}

} // namespace ferry::detail
