// The sorts. All are stable. Each chooses between the radix sort and the merge sort, and arranges its data for that.
#pragma once

#include <ferry/algorithms/merge_sort.hpp>
#include <ferry/algorithms/radix_sort.hpp>
#include <ferry/algorithms/selection.hpp>

namespace ferry::detail {

template <class Less, class T>
concept Ascends =
    std::same_as<Less, std::less<>> || std::same_as<Less, std::less<T>> || std::same_as<Less, std::ranges::less>;
template <class Less, class T>
concept Descends = std::same_as<Less, std::greater<>> || std::same_as<Less, std::greater<T>> ||
                   std::same_as<Less, std::ranges::greater>;
template <class T, class Less>
concept SortsByRadix = RadixKey<T> && (Ascends<Less, T> || Descends<Less, T>);

/// A key, and where it came from.
template <class Key> struct Placed {
  Key key;
  std::size_t at;
};

template <class Less> class ByKey {
public:
  explicit ByKey(Less& less) : less_(less) {}
  bool operator()(auto& a, auto& b) const { return static_cast<bool>(less_(a.key, b.key)); }

private:
  Less& less_;
};

/// Compares the elements at two positions.
template <class It, class Less> class ByElement {
public:
  ByElement(It elements, std::size_t size, Less& less) : elements_(elements), size_(size), less_(less) {}
  bool operator()(std::size_t a, std::size_t b) const {
    return static_cast<bool>(
        less_(*detail::advanced(elements_, within(a, size_)), *detail::advanced(elements_, within(b, size_))));
  }

private:
  It elements_;
  std::size_t size_;
  Less& less_;
};

namespace kernels {

inline void number_positions(std::size_t i, std::span<std::size_t> positions) { positions[i] = i; }

template <class It> void gather(std::size_t i, It elements, std::span<const std::size_t> positions, Value<It>* output) {
  output[i] = *detail::advanced(elements, within(positions[i], positions.size()));
}

template <class Key> void place_keys(std::size_t i, const Key* keys, Placed<Key>* placed) { placed[i] = {keys[i], i}; }

template <class Key>
void take_keys(std::size_t i, const Placed<Key>* placed, Key* keys, std::span<std::size_t> positions) {
  keys[i] = placed[i].key;
  positions[i] = placed[i].at;
}

} // namespace kernels

/// Has `work` change the elements through a pointer: in their own place if they are contiguous, and else in a copy.
template <class It> void as_array(const auto& caller, It elements, std::size_t size, const auto& work) {
  if constexpr (std::is_pointer_v<It>) {
    work(elements);
  } else {
    Buffer<Value<It>> copy = caller.template scratch<Value<It>>(size);
    detail::copy_elements(caller, elements, size, copy.data());
    work(copy.data());
    detail::copy_elements(caller, copy.data(), size, elements);
  }
}

/// Gives each place the element that was at its entry of `positions`.
template <class It> void permute(const auto& caller, It elements, std::span<const std::size_t> positions) {
  Buffer<Value<It>> gathered = caller.template scratch<Value<It>>(positions.size());
  caller.template launch<kernels::gather<It>>(positions.size(), elements, positions, gathered.data());
  detail::copy_elements(caller, gathered.data(), positions.size(), elements);
}

/// Sorts the keys, and returns where each came from.
template <class Key, class Less>
Buffer<std::size_t> sort_with_positions(const auto& caller, Key* keys, std::size_t size, Less& less,
                                        unsigned bits = any_bits) {
  Buffer<std::size_t> positions = caller.template scratch<std::size_t>(size);
  if constexpr (SortsByRadix<Key, Less>) {
    caller.template launch<kernels::number_positions>(size, positions);
    detail::radix_sort(caller, Pairs{keys, positions.data()}, size, Descends<Less, Key>, bits);
  } else if constexpr (Mergeable<Placed<Key>>) {
    Buffer<Placed<Key>> placed = caller.template scratch<Placed<Key>>(size);
    ByKey by_key(less);
    caller.template launch<kernels::place_keys<Key>>(size, keys, placed.data());
    detail::merge_sort(caller, placed.data(), size, by_key);
    caller.template launch<kernels::take_keys<Key>>(size, placed.data(), keys, positions);
  } else {
    ByElement by_element(keys, size, less);
    caller.template launch<kernels::number_positions>(size, positions);
    detail::merge_sort(caller, positions.data(), size, by_element);
    detail::permute(caller, keys, positions);
  }
  return positions;
}

template <class T, class Less> void sort_array(const auto& caller, T* elements, std::size_t size, Less& less) {
  if constexpr (SortsByRadix<T, Less>)
    detail::radix_sort(caller, Pairs<T, NoValue>{elements, nullptr}, size, Descends<Less, T>);
  else if constexpr (Mergeable<T>)
    detail::merge_sort(caller, elements, size, less);
  else
    detail::sort_with_positions(caller, elements, size, less);
}

/// Keys that are numbers must differ only in their lowest `bits`.
template <class Keys, class Values, class Less>
void sort_pairs(const auto& caller, Keys first_key, Values first_value, std::size_t size, Less& less,
                unsigned bits = any_bits) {
  detail::as_array(caller, first_key, size, [&]<class Key>(Key* keys) {
    if constexpr (SortsByRadix<Key, Less> && RadixValue<Value<Values>>)
      detail::as_array(caller, first_value, size, [&](auto* values) {
        detail::radix_sort(caller, Pairs{keys, values}, size, Descends<Less, Key>, bits);
      });
    else
      detail::permute(caller, first_value, detail::sort_with_positions(caller, keys, size, less, bits));
  });
}

template <class Less, class It>
concept Orders = Takes<Less, Value<It>*, Value<It>*>;

namespace algorithms {

template <Rearranging It, Orders<It> Less = std::less<>>
void stable_sort(const auto& caller, It first, It last, Less less = {}) {
  const std::size_t size = detail::length(caller, first, last);
  detail::as_array(caller, detail::unwrapped(first), size,
                   [&](auto* elements) { detail::sort_array(caller, elements, size, less); });
}

template <Rearranging It, Orders<It> Less = std::less<>>
void sort(const auto& caller, It first, It last, Less less = {}) {
  algorithms::stable_sort(caller, first, last, std::move(less));
}

template <Rearranging It, Orders<It> Less = std::less<>>
void nth_element(const auto& caller, It first, It nth, It last, Less less = {}) {
  static_cast<void>(detail::length(caller, first, nth));
  if (detail::length(caller, nth, last) > 0)
    algorithms::stable_sort(caller, first, last, std::move(less));
}

template <Jumping In, Rearranging Out, Orders<Out> Less = std::less<>>
  requires Receives<Out, Reference<In>>
Out partial_sort_copy(const auto& caller, In first, In last, Out output, Out output_end, Less less = {}) {
  const std::size_t size = detail::length(caller, first, last);
  const std::size_t count = std::min(size, detail::length(caller, output, output_end));
  detail::require_apart(caller, detail::unwrapped(first), size, detail::unwrapped(output), count);
  if (count > 0) {
    Buffer<Value<Out>> sorted = caller.template scratch<Value<Out>>(size);
    detail::copy_elements(caller, detail::unwrapped(first), size, sorted.data());
    detail::sort_array(caller, sorted.data(), size, less);
    detail::copy_elements(caller, sorted.data(), count, detail::unwrapped(output));
  }
  return detail::advanced(output, count);
}

} // namespace algorithms
} // namespace ferry::detail
