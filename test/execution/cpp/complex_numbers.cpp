// RUN: %build %s -o %t && %run %t
// RUN: %build -ffast-math -Wno-nan-infinity-disabled -DFINITE %s -o %t && %run %t
// RUN: %build -O0 -fno-math-errno %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <complex>
#include <iomanip>
#include <limits>
#include <sstream>

namespace {

template <class T> std::array<std::complex<T>, 21> everything(std::complex<T> z) {
  const std::complex<T> w(2, -1);
  return {z * w,
          z / w,
          w / z,
          {std::abs(z), std::arg(z)},
          std::exp(z),
          std::log(z),
          std::sqrt(z),
          std::pow(z, w),
          std::sin(z),
          std::cos(z),
          std::tan(z),
          std::sinh(z),
          std::cosh(z),
          std::tanh(z),
          std::asin(z),
          std::acos(z),
          std::atan(z),
          std::asinh(z),
          std::acosh(z),
          std::atanh(z),
          {std::sin(z.real()) * std::exp(z.imag()), std::pow(std::norm(z), T{0.3})}};
}

template <class T> void agree(double tolerance) {
  std::vector<std::complex<T>> points;
  for (const double x : {-30.0, -2.5, -0.75, 0.0, 1e-5, 0.5, 3.0})
    for (const double y : {-4.0, -0.25, 0.0, 1e-6, 0.875, 2.0})
      if (x != 0 || y != 0)
        points.emplace_back(static_cast<T>(x), static_cast<T>(y));
  std::vector<std::array<std::complex<T>, 21>> got(points.size());
  ferry::offload(points.size(), [&](std::size_t i) { got[i] = everything(points[i]); });
  for (std::size_t i = 0; i < points.size(); ++i)
    for (std::size_t k = 0; k < got[i].size(); ++k) {
      const std::complex<T> wanted = everything(points[i])[k];
      std::ostringstream what;
      what << std::setprecision(17) << "function " << k << " of " << points[i] << " is " << wanted << ", not "
           << got[i][k];
      report_unless(std::abs(got[i][k] - wanted) <= tolerance * std::abs(wanted), what.str().c_str());
    }
}

} // namespace

int main() {
  agree<double>(1e-14);
  agree<float>(1e-5);
#ifndef FINITE
  const double infinity = std::numeric_limits<double>::infinity();
  std::vector<std::complex<double>> z = {{infinity, infinity}, {0, 0}, {1e300, 1e300}, {1000, 1}};
  ferry::offload(1, [&](int) {
    z[0] *= std::complex<double>(0, 1);
    z[1] = std::complex<double>(1, 1) / z[1];
    z[2] /= z[2];
    z[3] = std::tanh(z[3]);
  });
  REQUIRE(std::isinf(z[0].real()) && std::isinf(z[1].imag()) && z[2] == 1.0 && z[3] == 1.0);
#endif
}
