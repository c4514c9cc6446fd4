// Prints each function's worst error in units in the last place, against the host's long double.
// RUN: %build %s -o %t && %run %t %if !ptxas || amd-gpu %{ libclc %}
// RUN: %build %s -o %t -fplugin-arg-ferry-math=/usr/lib/clc/nvptx64--.bc \
// RUN:   -fplugin-arg-ferry-math=/usr/lib/clc/amdgcn-amd-amdhsa.bc && %run %t libclc
// RUN: %compile -O0 %s -o %t.o -fplugin-arg-ferry-arch=gfx90a \
// RUN:   -fplugin-arg-ferry-math=/usr/lib/clc/amdgcn-amd-amdhsa.bc
#include "check.hpp"

#include <limits>
#include <random>

namespace {

struct Interval {
  double low, high;
};

struct Results {
  float narrow;
  double wide;
};

template <class T> double error_in_ulps(T got, long double wanted) {
  const auto rounded = static_cast<T>(wanted);
  if (got == rounded && (std::isinf(got) || got == 0))
    return 0;
  const T spacing = std::nextafter(std::abs(rounded), std::numeric_limits<T>::infinity()) - std::abs(rounded);
  const auto error = static_cast<double>(std::abs(got - wanted) / spacing);
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

bool all_within = true;

constexpr int samples = 20'000;

using Arguments = std::vector<double>;

// All but the launch is kept out of the template `measure`, which is compiled once for each function.
std::pair<Arguments, Arguments> random_arguments(Interval range) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(range.low, range.high);
  Arguments x(samples);
  Arguments y(samples);
  std::ranges::generate(x, [&] { return uniform(random); });
  std::ranges::generate(y, [&] { return uniform(random); });
  return {x, y};
}

using Launch = void (*)(const Arguments& x, const Arguments& y, std::vector<Results>& got);
using Exact = long double (*)(long double, long double);

[[gnu::noinline]] void compare(const char* name, double bound, Interval range, Launch launch, Exact exact) {
  const auto [x, y] = random_arguments(range);
  std::vector<Results> got(samples);
  launch(x, y, got);
  double narrow = 0;
  double wide = 0;
  for (int i = 0; i < samples; ++i) {
    narrow = std::max(narrow, error_in_ulps(got[i].narrow, exact(static_cast<float>(x[i]), static_cast<float>(y[i]))));
    wide = std::max(wide, error_in_ulps(got[i].wide, exact(x[i], y[i])));
  }
  std::printf("%-10s [%g, %g] float %.1f double %.1f\n", name, range.low, range.high, narrow, wide);
  all_within = all_within && narrow <= bound && wide <= bound;
}

template <class Function> void measure(const char* name, double bound, Interval range, Function /*function*/) {
  const Launch launch = [](const Arguments& x, const Arguments& y, std::vector<Results>& got) {
    ferry::offload(samples, [&](int i) {
      got[i] = {.narrow = static_cast<float>(Function()(static_cast<float>(x[i]), static_cast<float>(y[i]))),
                .wide = static_cast<double>(Function()(x[i], y[i]))};
    });
  };
  compare(name, bound, range, launch, [](long double a, long double b) -> long double { return Function()(a, b); });
}

} // namespace

#define ONE(name, bound, ...) measure(#name, bound, {__VA_ARGS__}, [](auto x, auto) { return std::name(x); })
#define TWO(name, bound, ...) measure(#name, bound, {__VA_ARGS__}, [](auto x, auto y) { return std::name(x, y); })

// The bounds are OpenCL's, which all the libraries aim at; lgamma has none there.
int main(int count, char** /*arguments*/) {
  const bool has_libclc = count > 1;
  ONE(sin, 4, -1000, 1000);
  ONE(cos, 4, -1000, 1000);
  ONE(tan, 5, -1000, 1000);
  ONE(asin, 4, -1, 1);
  ONE(acos, 4, -1, 1);
  ONE(atan, 5, -100, 100);
  TWO(atan2, 6, -100, 100);
  ONE(sinh, 4, -80, 80);
  ONE(cosh, 4, -80, 80);
  ONE(tanh, 5, -10, 10);
  ONE(asinh, 4, -100, 100);
  ONE(acosh, 4, 1, 100);
  ONE(atanh, 5, -0.999, 0.999);
  ONE(exp, 3, -80, 80);
  ONE(exp2, 3, -100, 100);
  ONE(expm1, 3, -10, 10);
  ONE(log, 3, 0.001, 100);
  ONE(log2, 3, 0.001, 100);
  ONE(log10, 3, 0.001, 100);
  ONE(log1p, 2, -0.9, 10);
  TWO(pow, 16, 0.01, 20);
  ONE(cbrt, 4, -1000, 1000);
  TWO(hypot, 4, -1000, 1000);
  ONE(erf, 16, -4, 4);
  ONE(erfc, 16, -4, 9);
  ONE(tgamma, has_libclc ? 256 : 16, 0.01, 30); // libclc's falls short of OpenCL's bound, as the manual says.
  ONE(lgamma, 16, 3, 100);

  const double half = 0.5001; // Correctly rounded.
  ONE(sqrt, half, 0, 1000);
  TWO(fdim, half, -100, 100);
  measure("fma", half, {-100, 100}, [](auto x, auto y) { return std::fma(x, y, x); });
  TWO(fmod, 0, -100, 100);
  TWO(remainder, 0, -100, 100);
  measure("rounding", 0, {-100, 100}, [](auto x, auto y) {
    return std::floor(x) + std::ceil(y) + std::trunc(x) + std::round(y) + std::rint(x) + std::nearbyint(y) +
           static_cast<float>(std::lround(x) + std::llrint(y));
  });
  measure("exponents", 0, {-100, 100}, [](auto x, auto y) {
    int exponent = 0;
    const auto fraction = std::frexp(x, &exponent);
    return std::scalbn(std::ldexp(fraction, exponent), std::ilogb(y) - static_cast<int>(std::logb(y)) + 3);
  });
  measure("parts", 0, {-100, 100}, [](auto x, auto y) {
    decltype(x) whole = 0;
    int quotient = 0;
    static_cast<void>(std::remquo(x, y, &quotient));
    const auto rest = std::modf(x, &whole);
    return std::nextafter(x, y) == x || std::isnan(x)
               ? y
               : std::copysign(std::fmax(rest, std::fmin(whole, y)), static_cast<decltype(x)>(quotient % 8));
  });
  REQUIRE(all_within);
}
