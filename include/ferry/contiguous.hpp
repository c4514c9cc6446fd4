// The trait that tells Ferry where a container keeps its elements.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include <version>

#ifdef __cpp_lib_mdspan
#include <mdspan>
#endif

namespace ferry {

/// Specialise this for a type that holds a pointer to contiguous elements, with two static functions:
///
///     static auto* data(auto& container);          // Kernels may write unless this points to const.
///     static std::size_t size(const T& container); // This counts elements, not bytes.
template <class T> struct Contiguous;

/// A base for specialisations whose type has `data()` and `size()`.
struct DataAndSize {
  static auto* data(auto& container) { return container.data(); }
  static std::size_t size(const auto& container) { return static_cast<std::size_t>(container.size()); }
};

template <class T, class Allocator>
  requires(!std::is_same_v<T, bool>)
struct Contiguous<std::vector<T, Allocator>> : DataAndSize {};

template <class T, std::size_t Size> struct Contiguous<std::span<T, Size>> : DataAndSize {};

template <class Char, class Traits> struct Contiguous<std::basic_string_view<Char, Traits>> : DataAndSize {};

#ifdef __cpp_lib_mdspan
template <class T, class Extents, class Layout> struct Contiguous<std::mdspan<T, Extents, Layout>> {
  static T* data(const auto& view) { return view.data_handle(); }
  static std::size_t size(const auto& view) { return static_cast<std::size_t>(view.mapping().required_span_size()); }
};
#endif

namespace detail {

/// The plugin instantiates this for each class that it meets, to learn whether the class is a container. It has members
/// only if `Contiguous<T>` is specialised.
template <class T> struct Container {};

template <class T>
  requires requires { sizeof(Contiguous<T>); }
struct Container<T> {
  using Element = std::remove_pointer_t<decltype(Contiguous<T>::data(std::declval<T&>()))>;
  using ElementOfConst = std::remove_pointer_t<decltype(Contiguous<T>::data(std::declval<const T&>()))>;

  /// The runtime calls this to find the elements of the container at `address`.
  static abi::Extent extent(const void* address) {
    const T& container = *static_cast<const T*>(address);
    return {Contiguous<T>::data(container), Contiguous<T>::size(container)};
  }
};

} // namespace detail
} // namespace ferry
