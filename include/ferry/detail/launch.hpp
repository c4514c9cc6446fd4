// Turns a call of `offload` into the functions that a device runs, and into a root object for the runtime. The root
// refers to the callable and to each argument, so all of a kernel's data can be found from it.
#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/passing.hpp>
#include <ferry/detail/signature.hpp>
#include <ferry/detail/site.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/error.hpp>
#include <ferry/shape.hpp>
#include <ferry/team.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class Parameter> using Stored = Passing<Parameter>::Stored;

/// The root's reference to one argument. It is a reference even if the kernel takes that argument by value.
template <std::size_t Position, class Parameter> struct Slot {
  std::conditional_t<std::is_reference_v<Stored<Parameter>>, Stored<Parameter>, const Stored<Parameter>>& argument;
};

/// What a device thread keeps for one parameter from each index to the next, such as a reduction's partial result.
template <std::size_t Position, class Parameter> struct StateOf {
  Passing<Parameter>::State state;
};

/// A simple tuple, which derives from one `Element` for each parameter.
template <template <std::size_t, class> class Element, class Positions, class... Parameters> struct Each;
template <template <std::size_t, class> class Element, std::size_t... Position, class... Parameters>
struct Each<Element, std::index_sequence<Position...>, Parameters...> : Element<Position, Parameters>... {};

/// Lets a kernel's reference parameter bind to a temporary, such as the `Sum` or `Region` that was made for this index.
template <class T> T& as_lvalue(T&& value) { return *std::addressof(value); }

/// What a root has of a shape that folds no dimensions.
struct Unfolded {
  explicit Unfolded(const abi::Domain& /*domain*/) {}
};

/// A kernel runs only if no count is 0. Told so, the plugin can move divisions by one. It is a template so that GCC,
/// which lacks the built-in, can parse it.
template <class Count = std::uint32_t> Count folded_count(const abi::FoldedDomain& shape, std::size_t dimension) {
  return __builtin_elementwise_max(static_cast<Count>(shape.folded_end[dimension] - shape.folded_begin[dimension]),
                                   Count{1});
}

/// Returns the folded index without its digits for the dimensions from that one on.
template <std::size_t Dimension, std::size_t Folded> std::uint32_t folded_before(const abi::FoldedDomain& shape) {
  if constexpr (Dimension == Folded)
    return static_cast<std::uint32_t>(current_index(0));
  else
    return folded_before<Dimension + 1, Folded>(shape) / folded_count(shape, Dimension);
}

template <class Index, std::size_t Rank, std::size_t Dimension> auto index_argument(const auto& shape) {
  using Bare = std::remove_cvref_t<Index>;
  constexpr std::size_t folded = folded_of<Rank>;
  if constexpr (is_team<Bare>) {
    return Bare({}, std::make_index_sequence<Rank>{});
  } else if constexpr (Dimension >= folded) {
    return static_cast<Bare>(current_index(folded != 0 ? Dimension + 1 - folded : Dimension));
  } else {
    const std::uint32_t digits = folded_before<Dimension + 1, folded>(shape);
    return static_cast<Bare>(shape.folded_begin[Dimension] +
                             (Dimension == 0 ? digits : digits % folded_count(shape, Dimension)));
  }
}

template <class Index> inline constexpr std::size_t members_of = 1;
template <std::size_t... Sizes> inline constexpr std::size_t members_of<Team<Sizes...>> = Team<Sizes...>::size;

template <class... All> struct FirstWithSteps {};
template <class First, class... Others>
struct FirstWithSteps<First, Others...> : std::conditional_t<First::has_steps, First, FirstWithSteps<Others...>> {};

/// The root object of a launch. The plugin reads the first three template arguments, and finds the member functions by
/// their names.
template <class Body, class Indices, class Arguments, class Parameters, class Positions, std::size_t Rank>
struct Launch;

template <class Body, class... Indices, class Arguments, class... Parameters, std::size_t... Position, std::size_t Rank>
struct Launch<Body, List<Indices...>, Arguments, List<Parameters...>, std::index_sequence<Position...>, Rank> {
  Body& callable;
  [[no_unique_address]] Each<Slot, std::index_sequence<Position...>, Parameters...> slots;
  [[no_unique_address]] std::conditional_t<folded_of<Rank> != 0, const abi::FoldedDomain&, Unfolded> shape;

  using States = Each<StateOf, std::index_sequence<Position...>, Parameters...>;
  using RankTag = std::integral_constant<std::size_t, Rank>;

  /// Runs the kernel for one index.
  static void body(const Launch& root, States& states) { call(root, states, std::index_sequence_for<Indices...>{}); }

  /// Each device thread runs this function. The plugin wraps the call of `body` in a loop over the thread's indices.
  static void thread(const Launch& root) {
    States states{{Passing<Parameters>::start(root.slots.Slot<Position, Parameters>::argument)}...};
    body(root, states);
    if constexpr (constexpr std::size_t words = (Passing<Parameters>::partial_words + ... + 0); words > 0) {
      reserve_partials(words * sizeof(std::uint32_t));
      (Passing<Parameters>::contribute(root.slots.Slot<Position, Parameters>::argument,
                                       states.StateOf<Position, Parameters>::state, first_word<Position>),
       ...);
      if (finishes_last()) {
        (Passing<Parameters>::conclude(root.slots.Slot<Position, Parameters>::argument, first_word<Position>), ...);
        concluding();
      }
    }
  }

  /// Makes the launch, on the host. Its parameters have the kernel's types, so the arguments convert as in an ordinary
  /// call.
  template <class Tag>
  static void run(const abi::DeviceId* device, const abi::Domain& domain, Body& callable,
                  Stored<Parameters>... arguments) { // NOLINT(performance-unnecessary-value-param)
    (Passing<Parameters>::check(arguments, domain, RankTag{}), ...);
    const Launch root{callable, {{arguments}...}, static_cast<decltype(shape)>(domain)};
    if (false) // NOLINT(readability-simplify-boolean-expr): instantiates the device's side, and emits none of it.
      thread(root);
    if constexpr ((Passing<Parameters>::has_steps || ...))
      FirstWithSteps<Passing<Parameters>...>::template surround<Tag>(
          device, index_total(domain),
          [&] { check(abi::ferry_v1_launch(site<Launch, Tag>(), device, &domain, &root)); }, arguments...);
    else
      check(abi::ferry_v1_launch(site<Launch, Tag>(), device, &domain, &root));
    (Passing<Parameters>::launched(arguments, domain, RankTag{}), ...);
  }

private:
  /// Each member of a team counts.
  static std::uint64_t index_total(const abi::Domain& domain) {
    std::uint64_t total = (members_of<std::remove_cvref_t<Indices>> * ...);
    for (std::size_t d = 0; d < std::min<std::size_t>(Rank, abi::max_rank); ++d)
      total *= static_cast<std::uint64_t>(domain.end[d] - domain.begin[d]);
    return total;
  }

  /// Where the words of this parameter begin among a block's partial results.
  template <std::size_t Before>
  static constexpr std::size_t first_word = ((Position < Before ? Passing<Parameters>::partial_words : 0) + ... + 0);

  template <std::size_t... Dimension>
  static void call(const Launch& root, [[maybe_unused]] States& states, std::index_sequence<Dimension...> /*indices*/) {
    static_cast<void>(target(root.callable)(
        index_argument<Indices, Rank, Dimension>(root.shape)...,
        as_lvalue(Passing<Parameters>::hand_over(root.slots.Slot<Position, Parameters>::argument,
                                                 states.StateOf<Position, Parameters>::state, RankTag{}))...));
  }

  template <auto Kernel, Origin From, Devices On> static auto& target(Named<Kernel, From, On>& /*body*/) {
    return *Kernel;
  }
  static Body& target(Body& callable)
    requires(!is_named<Body>)
  {
    return callable; // NOLINT(bugprone-return-const-ref-from-parameter): it is the root's, not a temporary.
  }
};

/// Tells the plugin that a call does not match its kernel, so that the plugin can give a clear error. If the number of
/// arguments is right, `Fits` says for each whether it converts to its parameter.
template <class Body, std::size_t Indices, class Parameters, class Arguments, bool... Fits> struct Mismatch {};

template <class T>
concept IndexParameter = (std::integral<std::remove_cvref_t<T>> || is_team<std::remove_cvref_t<T>>) &&
                         std::is_convertible_v<std::remove_cvref_t<T>, T>;

template <class Parameter>
using Handed = decltype(as_lvalue(Passing<Parameter>::hand_over(std::declval<Slot<0, Parameter>>().argument,
                                                                std::declval<typename Passing<Parameter>::State&>(),
                                                                std::integral_constant<std::size_t, 1>{})));

template <class Argument, class Parameter>
concept Binds = std::is_convertible_v<Argument, Stored<Parameter>> && !std::is_rvalue_reference_v<Stored<Parameter>> &&
                std::is_convertible_v<decltype(Slot<0, Parameter>::argument), Stored<Parameter>>;

template <class Body, class Indices, class... Parameters> inline constexpr bool is_callable = is_named<Body>;
template <class Body, class... Indices, class... Parameters>
  requires(!is_named<Body>)
inline constexpr bool is_callable<Body, List<Indices...>, Parameters...> =
    std::is_invocable_v<Body&, Indices..., Handed<Parameters>...>;

template <class Tag, std::size_t Rank, std::size_t IndexCount, class Body, class... Indices, class... Parameters,
          class... Arguments>
void launch_with(List<Indices...> /*indices*/, List<Parameters...> /*parameters*/, const abi::DeviceId* device,
                 const abi::Domain& domain, Body& callable, Arguments&&... arguments) {
  using All = List<Indices..., Stored<Parameters>...>;
  if constexpr (sizeof...(Indices) != IndexCount || sizeof...(Parameters) != sizeof...(Arguments) ||
                !(IndexParameter<Indices> && ...))
    site<Mismatch<Body, IndexCount, All, List<Arguments...>>, Tag>();
  else if constexpr (!(Binds<Arguments, Parameters> && ...) || !is_callable<Body, List<Indices...>, Parameters...>)
    site<Mismatch<Body, IndexCount, All, List<Arguments...>, Binds<Arguments, Parameters>...>, Tag>();
  else
    Launch<Body, List<Indices...>, List<Stored<Parameters>...>, List<Parameters...>,
           std::index_sequence_for<Parameters...>, Rank>::template run<Tag>(device, domain, callable,
                                                                            std::forward<Arguments>(arguments)...);
}

/// Returns how many parameters receive the index: one for each dimension, or just one if the kernel takes a team.
template <std::size_t Rank, class First = void, class... Others>
consteval std::size_t index_count(List<First, Others...> /*parameters*/) {
  if constexpr (is_team<std::remove_cvref_t<First>>) {
    static_assert(std::remove_cvref_t<First>::dimensions == Rank,
                  "ferry: the shape must have as many dimensions as the team");
    return 1;
  }
  return Rank;
}
template <std::size_t Rank> consteval std::size_t index_count(List<> /*parameters*/) { return Rank; }

template <class Tag, class Space, class Callable, class... Arguments>
void launch(const abi::DeviceId* device, Space space, Callable&& callable, Arguments&&... arguments) {
  using Body = std::remove_reference_t<Callable>;
  constexpr std::size_t rank = ShapeTraits<Space>::rank;
  using All =
      decltype(parameters<Body, typename ShapeTraits<Space>::Index, Arguments...>(std::make_index_sequence<rank>{}));
  constexpr std::size_t indices = index_count<rank>(All{});
  launch_with<Tag, rank, indices>(typename Split<indices, All>::Indices{}, typename Split<indices, All>::Rest{}, device,
                                  Shape<rank>(space).domain(), callable, std::forward<Arguments>(arguments)...);
}

} // namespace ferry::detail
