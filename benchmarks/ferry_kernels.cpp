#include "variant.hpp"

#include <ferry/ferry.hpp>

void with_ferry(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use) {
  const auto staged = ferry::preload_mut(data);
  const std::vector<double>& a = data.a;
  const std::vector<double>& b = data.b;
  std::vector<double>& out = data.out;
  double factor = alpha; // NOLINT(misc-const-correctness): a run-time value, as in the CUDA version.

  const auto launch = [&] {
    switch (kernel) {
    case Kernel::daxpy:
      return ferry::offload(size, [&, factor](std::size_t i) { out[i] += factor * a[i]; });
    case Kernel::triad:
      return ferry::offload(size, [&, factor](std::size_t i) { out[i] = b[i] + (factor * a[i]); });
    }
  };
  use({.launch = launch, .wait = ferry::wait});
}
