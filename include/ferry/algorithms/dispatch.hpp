// Takes a call of an algorithm to Ferry's form of it, or else to an error or to the host.
#pragma once

#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>
#include <ferry/detail/named_operation.hpp>

#include <optional>
#include <vector>

namespace ferry::detail {

/// A copy matches a policy of any constness as well as the library's parameter does. libc++'s policies cannot be
/// copied, and are always const.
template <class Policy>
using PolicyParameter = std::conditional_t<std::is_copy_constructible_v<Policy>, Policy, const Policy&>;

template <class T>
concept SteppingOnly = Iterator<T> && !Jumping<T>;
template <class T>
concept OwningElements = Jumping<T> && !Copying<T>;
/// Neighbours share a word, whatever the caller has vouched for.
template <class T>
concept WritingBits = Jumping<T> && std::same_as<Reference<T>, std::vector<bool>::reference>;

/// Its return type is the request of a site, which names the most likely reason why no form takes the arguments.
template <Origin From, class First = void, class... Others> auto* blame() {
  if constexpr (SteppingOnly<First>)
    return static_cast<Algorithm<From, Unfit::iterator, First>*>(nullptr);
  else if constexpr (From == Origin::standard && WritingBits<First>)
    return static_cast<Algorithm<From, Unfit::packed_bits>*>(nullptr);
  else if constexpr (OwningElements<First> && !(SteppingOnly<Others> || ...))
    return static_cast<Algorithm<From, Unfit::element, Value<First>>*>(nullptr);
  else if constexpr (sizeof...(Others) > 0)
    return blame<From, Others...>();
  else
    return static_cast<Algorithm<From, Unfit::arguments>*>(nullptr);
}

/// Returns `offloaded(caller, arguments...)`, or else `on_host(arguments...)`. Only a call with one of the standard's
/// policies can go to the host. For any other, that serves to give the result a type.
template <class Tag, Origin From, class Offloaded, class... Arguments>
auto dispatch(const std::optional<Device>& device, const Offloaded& offloaded, const auto& on_host,
              Arguments&... arguments) {
  const Caller<Tag, From> caller(device);
  if constexpr (std::is_invocable_v<const Offloaded&, const Caller<Tag, From>&, Arguments&...> &&
                !(From == Origin::standard && (WritingBits<Arguments> || ...))) {
    using Result = std::invoke_result_t<const Offloaded&, const Caller<Tag, From>&, Arguments&...>;
    if constexpr (From == Origin::standard)
      if (in_kernel) // A call within a kernel is a serial loop.
        return static_cast<Result>(on_host(arguments...));
    std::optional<std::conditional_t<std::is_void_v<Result>, bool, Result>> result;
    const auto work = [&](auto&... given) {
      if constexpr (std::is_void_v<Result>)
        result = (offloaded(caller, given...), true);
      else
        result.emplace(offloaded(caller, given...));
    };
    if (caller.own_site() == nullptr || !detail::with_targets<From, sizeof...(Arguments)>(work, arguments...)) {
      if constexpr (From == Origin::standard)
        return static_cast<Result>(on_host(arguments...));
      caller.refuse(unknown_target);
    }
    return static_cast<Result>(*result); // NOLINT(bugprone-unchecked-optional-access): the work has been done.
  } else {
    site<std::remove_pointer_t<decltype(blame<From, Arguments...>())>, Tag>();
    // With Ferry's policy the host's form is not called, which would add the library's errors to the plugin's.
    if constexpr (From == Origin::standard)
      return on_host(arguments...);
    else if constexpr (requires { on_host(arguments...); })
      return []() -> decltype(on_host(arguments...)) { std::abort(); }();
  }
}

} // namespace ferry::detail
