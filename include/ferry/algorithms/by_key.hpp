// `sort_by_key` and `reduce_by_key`. Each array is a range with random access, a `Buffer`, or the handle of a staged
// one.
//
// Callers never name the template parameter `Tag`. Its default is a new type at each call, which lets the plugin tell
// the calls apart.
#pragma once

#include <ferry/algorithms/dispatch.hpp>
#include <ferry/algorithms/runs.hpp>
#include <ferry/algorithms/sorting.hpp>

#include <iterator>

namespace ferry {
namespace detail {

template <class T>
concept SizedRange = requires(T& range) {
  std::begin(detail::unwrap(range));
  std::size(detail::unwrap(range));
};

auto begin_of(auto& range) { return std::begin(detail::unwrap(range)); }
std::size_t size_of(auto& range) { return static_cast<std::size_t>(std::size(detail::unwrap(range))); }

inline void require_value_for_each_key(const auto& caller, std::size_t keys, std::size_t values) {
  if (keys != values)
    caller.refuse("there are " + std::to_string(keys) + " keys, but " + std::to_string(values) + " values");
}

/// An iterator that gives references, which an algorithm may write through.
template <class It, class T>
concept Stores = Receives<It, T> && std::is_lvalue_reference_v<Reference<It>>;

struct SortByKey {
  template <Rearranging Keys, Rearranging Values, Orders<Keys> Less>
  void operator()(const auto& caller, Keys keys, std::size_t size, Values values, std::size_t value_count,
                  Less& less) const {
    require_value_for_each_key(caller, size, value_count);
    if (detail::overlap(detail::unwrapped(keys), size, detail::unwrapped(values), size))
      caller.refuse("the keys overlap the values");
    detail::sort_pairs(caller, detail::unwrapped(keys), detail::unwrapped(values), size, less);
  }
};

/// A sum of numbers has the output's type if that is wider, since the caller can give no first value to widen it.
template <class In, class Out, class Combine>
using RunSum =
    std::conditional_t<is_plus<Combine> && Number<In> && Number<Out> && Holds<Out, In> && (sizeof(Out) > sizeof(In)),
                       Out, Running<In, In, Out, Combine>>;

struct ReduceByKey {
  template <Copying Keys, Copying Values, Stores<Reference<Keys>> KeysOut, Jumping ValuesOut, class Combine,
            class T = RunSum<Value<Values>, Value<ValuesOut>, Combine>>
    requires(Takes<std::equal_to<>, Keys, Keys> && Stores<ValuesOut, Value<ValuesOut>> && Takes<Combine, T*, T*>)
  std::size_t operator()(const auto& caller, Keys keys, std::size_t size, Values values, std::size_t value_count,
                         KeysOut keys_out, ValuesOut values_out, std::size_t room, Combine& combine) const {
    require_value_for_each_key(caller, size, value_count);
    using Arrays = RunArrays<Unwrapped<Keys>, Unwrapped<Values>, Unwrapped<KeysOut>, Unwrapped<ValuesOut>, T>;
    const Arrays arrays{detail::unwrapped(keys),
                        detail::unwrapped(values),
                        detail::unwrapped(keys_out),
                        detail::unwrapped(values_out),
                        size,
                        std::min(room, size)};
    const auto check_output = [&](const auto& output) {
      detail::require_apart(caller, arrays.keys, size, output, arrays.room);
      detail::require_apart(caller, arrays.values, size, output, arrays.room);
    };
    check_output(arrays.keys_out);
    check_output(arrays.values_out);
    if (detail::overlap(arrays.keys_out, arrays.room, arrays.values_out, arrays.room))
      caller.refuse("the two outputs overlap");
    const std::size_t runs = RunSums<Arrays, Combine>::run(caller, arrays, combine);
    if (runs > room)
      caller.refuse("the keys have " + std::to_string(runs) + " runs, but the outputs have room for " +
                    std::to_string(room));
    return runs;
  }
};

template <class Tag, class Work> auto call_by_key(const std::optional<Device>& device, auto... arguments) {
  return detail::dispatch<Tag, Origin::algorithm>(
      device, Work(), [](auto&... /*given*/) { return std::size_t{0}; }, arguments...);
}

template <class Tag> void sort_by_key_on(const std::optional<Device>& device, auto& keys, auto& values, auto less) {
  detail::call_by_key<Tag, SortByKey>(device, begin_of(keys), size_of(keys), begin_of(values), size_of(values),
                                      std::move(less));
}

template <class Tag>
std::size_t reduce_by_key_on(const std::optional<Device>& device, auto& keys, auto& values, auto& keys_out,
                             auto& values_out, auto combine) {
  return detail::call_by_key<Tag, ReduceByKey>(device, begin_of(keys), size_of(keys), begin_of(values), size_of(values),
                                               begin_of(keys_out), begin_of(values_out),
                                               std::min(size_of(keys_out), size_of(values_out)), std::move(combine));
}

} // namespace detail

/// Sorts the keys stably, and moves each value with its key.
template <detail::SizedRange Keys, detail::SizedRange Values, class Less = std::less<>,
          class Tag = detail::Unique<decltype([] {}), detail::SortByKey>>
void sort_by_key(const Device& device, Keys&& keys, Values&& values, Less less = {}) {
  detail::sort_by_key_on<Tag>(device, keys, values, std::move(less));
}

template <detail::SizedRange Keys, detail::SizedRange Values, class Less = std::less<>,
          class Tag = detail::Unique<decltype([] {}), detail::SortByKey>>
void sort_by_key(Keys&& keys, Values&& values, Less less = {}) {
  detail::sort_by_key_on<Tag>(std::nullopt, keys, values, std::move(less));
}

/// For each run of equal keys, writes the first key and the sum of the values. Returns the number of runs. The
/// operation must be associative.
template <detail::SizedRange Keys, detail::SizedRange Values, detail::SizedRange KeysOut, detail::SizedRange ValuesOut,
          class Combine = detail::Plus, class Tag = detail::Unique<decltype([] {}), detail::SortByKey>>
std::size_t reduce_by_key(const Device& device, Keys&& keys, Values&& values, KeysOut&& keys_out,
                          ValuesOut&& values_out, Combine combine = {}) {
  return detail::reduce_by_key_on<Tag>(device, keys, values, keys_out, values_out, std::move(combine));
}

template <detail::SizedRange Keys, detail::SizedRange Values, detail::SizedRange KeysOut, detail::SizedRange ValuesOut,
          class Combine = detail::Plus, class Tag = detail::Unique<decltype([] {}), detail::SortByKey>>
std::size_t reduce_by_key(Keys&& keys, Values&& values, KeysOut&& keys_out, ValuesOut&& values_out,
                          Combine combine = {}) {
  return detail::reduce_by_key_on<Tag>(std::nullopt, keys, values, keys_out, values_out, std::move(combine));
}

} // namespace ferry
