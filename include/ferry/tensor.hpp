// `TensorView`, which gives kernels an array with any strides, and the forms of `lend` for it and for DLPack's tensors.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/interop.hpp>
#include <ferry/shape.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

namespace ferry {

/// Refers to elements that lie some strides apart in each dimension. The strides count elements, and may be 0 or
/// negative.
template <class T, std::size_t Rank> class TensorView {
public:
  using Numbers = std::array<std::int64_t, Rank>;

  /// `first` is the element whose subscripts are all 0.
  TensorView(T* first, const Numbers& extents, const Numbers& strides) : extents_(extents), strides_(strides) {
    std::int64_t span = 0;
    bool is_empty = false;
    for (std::size_t d = 0; d < Rank; ++d) {
      std::int64_t way = 0;
      if (extents[d] < 0 || __builtin_mul_overflow(extents[d] - 1, strides[d], &way) || way == INT64_MIN ||
          __builtin_add_overflow(span, way < 0 ? -way : way, &span))
        detail::check("ferry: a tensor has a negative extent, or strides that no memory could hold");
      before_ -= way < 0 ? way : 0;
      is_empty = is_empty || extents[d] == 0;
    }
    all_ = is_empty ? std::span<T>() : std::span(first - before_, static_cast<std::size_t>(span) + 1);
  }

  [[nodiscard]] std::int64_t extent(std::size_t dimension) const { return extents_[dimension]; }
  [[nodiscard]] std::int64_t stride(std::size_t dimension) const { return strides_[dimension]; }
  /// Returns the shape that has an index for each element.
  [[nodiscard]] Shape<Rank> shape() const {
    return std::apply([](auto... extents) { return Shape<Rank>(extents...); }, extents_);
  }

  /// Each subscript is checked against its extent.
  T& operator()(std::integral auto... subscripts) const
    requires(sizeof...(subscripts) == Rank)
  {
    std::size_t place = before_;
    std::size_t d = 0;
    ((place += detail::checked_subscript(subscripts, extents_[d]) * strides_[d], ++d), ...);
    return all_.data()[place];
  }

  /// These two give the memory from the lowest element to the highest, with all that lies between.
  [[nodiscard]] T* data() const { return all_.data(); }
  [[nodiscard]] std::size_t size() const { return all_.size(); }

private:
  std::span<T> all_;
  std::int64_t before_ = 0; ///< The elements of `all_` that precede the first.
  Numbers extents_, strides_;
};

namespace detail {

template <class T, std::size_t Rank> inline constexpr bool is_view<TensorView<T, Rank>> = true;

/// Any version of `DLTensor`, so that Ferry need not include DLPack's header.
template <class T>
concept DlTensor = requires(T tensor) { tensor.byte_offset + tensor.dtype.lanes + tensor.device.device_id; };

/// DLPack's numbers for kinds of device.
inline constexpr int dl_cpu = 1, dl_cuda = 2, dl_pinned = 3, dl_rocm = 10, dl_rocm_pinned = 11, dl_managed = 13;

/// Returns DLPack's number for the kind of a type.
template <class T> consteval int dl_type_code() {
  static_assert(Number<T>, "ferry: the elements of a DLPack tensor are numbers");
  if constexpr (std::is_same_v<T, bool>)
    return 6;
  if constexpr (std::is_integral_v<T>)
    return std::is_signed_v<T> ? 0 : 1;
  return BFloat<T> ? 4 : 2;
}

inline std::string spell_dl_type(int code, int bits, int lanes) {
  constexpr std::array names = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  return (code < std::ssize(names) ? names[code] : "an unknown type of bits ") + std::to_string(bits) +
         (lanes != 1 ? " x " + std::to_string(lanes) : "");
}

inline void refuse_tensor(abi::Place place, const std::string& why) {
  check(("ferry: " + std::string(place.file) + ":" + std::to_string(place.line) + ": the tensor " + why).c_str());
}

} // namespace detail

/// Lends the memory of a view. Several views that are lent may overlap.
template <class T, std::size_t Rank>
Preloaded<TensorView<T, Rank>> lend(const Device& device, const TensorView<T, Rank>& view,
                                    abi::Place place = detail::here()) {
  return {view, detail::begin_loan(&device.id(), view.data(), view.size(), place)};
}

template <class T, std::size_t Rank>
Preloaded<TensorView<T, Rank>> lend(const TensorView<T, Rank>& view, abi::Place place = detail::here()) {
  return {view, detail::begin_loan(nullptr, view.data(), view.size(), place)};
}

/// Returns the GPU that has a DLPack tensor, or nothing if it is in the host's memory.
std::optional<Device> device_of(const detail::DlTensor auto& tensor, abi::Place place = detail::here()) {
  const int type = tensor.device.device_type;
  if (type == detail::dl_cpu || type == detail::dl_pinned || type == detail::dl_rocm_pinned)
    return std::nullopt;
  if (type != detail::dl_cuda && type != detail::dl_managed && type != detail::dl_rocm)
    detail::refuse_tensor(place,
                          "is on a device of DLPack's type " + std::to_string(type) + ", which Ferry cannot use");
  return Device({type == detail::dl_rocm ? abi::Family::amd : abi::Family::cuda, tensor.device.device_id});
}

/// Lends a DLPack tensor to the GPU that has it. One in the host's memory is not lent, and launches copy it as they do
/// any array. Throws unless the tensor has that type of element and that many dimensions.
template <class T, std::size_t Rank>
Preloaded<TensorView<T, Rank>> lend(const detail::DlTensor auto& tensor, abi::Place place = detail::here()) {
  constexpr int code = detail::dl_type_code<std::remove_const_t<T>>();
  if (const auto& type = tensor.dtype; type.code != code || type.bits != 8 * sizeof(T) || type.lanes != 1)
    detail::refuse_tensor(place, "holds " + detail::spell_dl_type(type.code, type.bits, type.lanes) + ", not " +
                                     detail::spell_dl_type(code, 8 * sizeof(T), 1));
  if (tensor.ndim != Rank)
    detail::refuse_tensor(place, "has " + std::to_string(tensor.ndim) + " dimensions, not " + std::to_string(Rank));
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  if (first % alignof(T) != 0)
    detail::refuse_tensor(place, "is not aligned for its elements");
  std::array<std::int64_t, Rank> extents{};
  std::array<std::int64_t, Rank> strides{};
  std::uint64_t dense = 1;
  for (std::size_t d = Rank; d-- > 0; dense *= extents[d]) {
    extents[d] = tensor.shape[d];
    strides[d] = tensor.strides != nullptr ? tensor.strides[d] : static_cast<std::int64_t>(dense);
  }
  const TensorView<T, Rank> view(reinterpret_cast<T*>(first), extents, strides);
  const std::optional<Device> device = ferry::device_of(tensor, place);
  return device ? ferry::lend(*device, view, place) : Preloaded<TensorView<T, Rank>>(view, nullptr);
}

} // namespace ferry
