// Lets kernels use Eigen's dynamic vectors, matrices and arrays, and maps of them. Fixed-size types need no header.
#pragma once

#include <ferry/ferry.hpp>

#include <Eigen/Core>

namespace ferry {

// A matrix with a maximum size is left out, because it stores its elements inside itself and so is plain data.
template <class Dense>
  requires std::is_base_of_v<Eigen::PlainObjectBase<Dense>, Dense> && (Dense::MaxSizeAtCompileTime == Eigen::Dynamic)
struct Contiguous<Dense> : DataAndSize {};

template <class Plain, int Options, class Stride> struct Contiguous<Eigen::Map<Plain, Options, Stride>> {
  static auto* data(auto& map) { return map.data(); }

  /// Counts from the map's first element to its last, including the gaps that its strides leave.
  static std::size_t size(const auto& map) {
    if (map.size() == 0)
      return 0;
    return static_cast<std::size_t>(((map.outerSize() - 1) * map.outerStride()) +
                                    ((map.innerSize() - 1) * map.innerStride()) + 1);
  }
};

} // namespace ferry
