// This file is compiled twice, with and without the bounds checks in its kernels.
#include "variant.hpp"

#include <ferry/ferry.hpp>

#include <span>

namespace {

using In = std::span<const double>;
using Out = std::span<double>;

[[ferry::kernel]] void daxpy(std::size_t i, double factor, In a, Out out) { out[i] += factor * a[i]; }

[[ferry::kernel]] void ragged(std::size_t i, double factor, In a, Out out) {
  if (i < out.size())
    daxpy(i, factor, a, out);
}

[[ferry::kernel]] void triad(std::size_t i, double factor, In a, In b, Out out) { out[i] = b[i] + (factor * a[i]); }

[[ferry::kernel]] void relax(std::size_t row, std::size_t col, std::size_t n, In from, Out to) {
  const std::size_t at = (row * n) + col;
  to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at + n] + from[at - n]);
}

[[ferry::kernel]] void gemm(std::size_t row, std::size_t col, std::size_t n, In a, In b, Out out) {
  double sum = 0;
  for (std::size_t k = 0; k < n; ++k)
    sum += a[(row * n) + k] * b[(k * n) + col];
  out[(row * n) + col] = sum;
}

[[ferry::kernel]] void gather(std::size_t i, std::span<const int> order, In a, Out out) { out[i] = a[order[i]]; }

} // namespace

#ifdef UNCHECKED
#define WITH_FERRY with_ferry_unchecked
#else
#define WITH_FERRY with_ferry
#endif

void WITH_FERRY(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use) {
  const auto staged = ferry::preload_mut(data);
  const ferry::Shape interior{ferry::Range{1, size - 1}, ferry::Range{1, size - 1}};
  std::size_t launches = 0;
  const auto launch = [&] {
    switch (kernel) {
    case Kernel::daxpy:
      return ferry::offload<daxpy>(size, alpha, data.a, data.out);
    case Kernel::ragged:
      return ferry::offload<ragged>(size + (launches++ % ragged_shapes), alpha, data.a, data.out);
    case Kernel::triad:
      return ferry::offload<triad>(size, alpha, data.a, data.b, data.out);
    case Kernel::jacobi_2d:
      ferry::offload<relax>(interior, size, data.out, data.b);
      return ferry::offload<relax>(interior, size, data.b, data.out);
    case Kernel::gemm:
      return ferry::offload<gemm>(ferry::Shape{size, size}, size, data.a, data.b, data.out);
    case Kernel::gather:
      return ferry::offload<gather>(size, data.order, data.a, data.out);
    }
  };
  use({.launch = launch, .wait = ferry::wait});
}
