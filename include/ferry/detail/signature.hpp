// Works out the parameters of a kernel or a callable.
#pragma once

#include <ferry/detail/origin.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class... Types> struct List {
  static constexpr std::size_t size = sizeof...(Types);
};

/// Takes the place of the callable in `offload<Kernel>(...)`, where the kernel is a template argument.
template <auto Kernel, Origin From = Origin::user, Devices On = Devices::all> struct Named {};

template <class Result, class... Parameters> List<Parameters...> parameters_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
List<Parameters...> parameters_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
List<Parameters...> parameters_of(Result (Class::*)(Parameters...) const);

template <class T, std::size_t> using Repeat = T;

template <class T> inline constexpr bool is_named = false;
template <auto Kernel, Origin From, Devices On> inline constexpr bool is_named<Named<Kernel, From, On>> = true;

/// Gives the type that an `auto` parameter has for an argument. region.hpp specialises it.
template <class Argument, class Bare = std::remove_cvref_t<Argument>> struct Reception {
  using Type = Argument;
};
template <class Argument> using Received = Reception<Argument>::Type;

/// Its return type is the `List` of the parameter types of `Body`. An `auto` index gets the type `Index`, and any other
/// `auto` parameter gets its argument's type.
template <class Body, class Index, class... Arguments, std::size_t... Dimension>
auto parameters(std::index_sequence<Dimension...> /*rank*/) {
  if constexpr (is_named<Body>) {
    return []<auto Kernel, Origin From, Devices On>(Named<Kernel, From, On>) {
      if constexpr (requires { parameters_of(Kernel); })
        return decltype(parameters_of(Kernel)){};
      else
        return List<>{};
    }(Body{});
  } else if constexpr (requires { parameters_of(&Body::operator()); }) {
    return decltype(parameters_of(&Body::operator())){};
  } else if constexpr (requires(Body& body) {
                         // `auto` cannot be deduced from braces, so this compiles only if no parameter but the indices
                         // is `auto`.
                         body(std::declval<Repeat<Index, Dimension>>()..., {std::declval<Received<Arguments>>()}...);
                         parameters_of(&Body::template operator()<Repeat<Index, Dimension>...>);
                       }) {
    return decltype(parameters_of(&Body::template operator()<Repeat<Index, Dimension>...>)) {};
  } else {
    return List<Repeat<Index, Dimension>..., Received<Arguments>...>{};
  }
}

/// Splits a list of types. `Indices` has the first `Rank` of them, and `Rest` has the others.
template <std::size_t Rank, class All, class First = List<>> struct Split {
  using Indices = First;
  using Rest = All;
};

template <std::size_t Rank, class Next, class... Others, class... First>
  requires(Rank > 0)
struct Split<Rank, List<Next, Others...>, List<First...>> : Split<Rank - 1, List<Others...>, List<First..., Next>> {};

} // namespace ferry::detail
