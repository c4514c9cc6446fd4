// The C functions behind std::complex, on top of the device's real functions.
// The inverse functions follow the formulas of Kahan's "Branch Cuts for Complex Elementary Functions".
#pragma once

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc99-extensions"
#pragma clang diagnostic ignored "-Wcomplex-component-init"

namespace ferry::device_library {

using Complex = _Complex double;
using ComplexFloat = _Complex float;

inline Complex make(double x, double y) { return __builtin_complex(x, y); }
inline Complex times_i(Complex z) { return make(-__imag__ z, __real__ z); }
inline Complex over_i(Complex z) { return make(__imag__ z, -__real__ z); }

/// Returns 1 for an infinite part of a number and 0 for a finite part, with the part's sign. Together the two parts
/// then give the direction of a complex infinity.
inline double unit_if_infinite(double x) { return __builtin_copysign(__builtin_isinf(x) ? 1.0 : 0.0, x); }
inline bool is_infinite(double x, double y) { return __builtin_isinf(x) || __builtin_isinf(y); }

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): the compiler calls these by name.

/// Multiplies (a + bi)(c + di). The compiler calls this only if the simple formula gave NaN in both parts, in which
/// case the true product may be infinite.
inline Complex __muldc3(double a, double b, double c, double d) {
  const bool left = is_infinite(a, b);
  const bool right = is_infinite(c, d);
  if (!left && !right)
    return make((a * c) - (b * d), (a * d) + (b * c));
  const auto direction = [](double x, bool infinite) {
    return infinite || __builtin_isnan(x) ? unit_if_infinite(x) : x;
  };
  a = direction(a, left);
  b = direction(b, left);
  c = direction(c, right);
  d = direction(d, right);
  return make(__builtin_inf() * ((a * c) - (b * d)), __builtin_inf() * ((a * d) + (b * c)));
}

/// Divides (a + bi) by (c + di) with Smith's method, which avoids overflow in the intermediate results.
inline Complex __divdc3(double a, double b, double c, double d) {
  if (c == 0 && d == 0)
    return make(a / c, b / c);
  if (is_infinite(c, d) && __builtin_isfinite(a) && __builtin_isfinite(b)) {
    c = unit_if_infinite(c);
    d = unit_if_infinite(d);
    return make(0.0 * ((a * c) + (b * d)), 0.0 * ((b * c) - (a * d)));
  }
  if (is_infinite(a, b) && __builtin_isfinite(c) && __builtin_isfinite(d))
    return __muldc3(a, b, c, -d);
  if (__builtin_fabs(c) < __builtin_fabs(d)) {
    const double ratio = c / d;
    const double scale = (c * ratio) + d;
    return make(((a * ratio) + b) / scale, ((b * ratio) - a) / scale);
  }
  const double ratio = d / c;
  const double scale = (d * ratio) + c;
  return make(((b * ratio) + a) / scale, (b - (a * ratio)) / scale);
}

inline ComplexFloat __mulsc3(float a, float b, float c, float d) { return ComplexFloat(__muldc3(a, b, c, d)); }
inline ComplexFloat __divsc3(float a, float b, float c, float d) { return ComplexFloat(__divdc3(a, b, c, d)); }

// NOLINTEND(*-reserved-identifier, readability-identifier-naming)

inline double cabs(Complex z) { return __builtin_hypot(__real__ z, __imag__ z); }
inline double carg(Complex z) { return __builtin_atan2(__imag__ z, __real__ z); }
inline float cabsf(ComplexFloat z) { return __builtin_hypotf(__real__ z, __imag__ z); }
inline float cargf(ComplexFloat z) { return __builtin_atan2f(__imag__ z, __real__ z); }

inline Complex cproj(Complex z) {
  return is_infinite(__real__ z, __imag__ z) ? make(__builtin_inf(), __builtin_copysign(0.0, __imag__ z)) : z;
}

inline Complex cexp(Complex z) {
  const double size = __builtin_exp(__real__ z);
  const double y = __imag__ z;
  return y == 0 ? make(size, y) : make(size * __builtin_cos(y), size * __builtin_sin(y));
}

inline Complex clog(Complex z) {
  const double large = __builtin_fmax(__builtin_fabs(__real__ z), __builtin_fabs(__imag__ z));
  const double small = __builtin_fmin(__builtin_fabs(__real__ z), __builtin_fabs(__imag__ z));
  const double size = cabs(z);
  const bool near_unit_circle = size > 0.75 && size < 1.5;
  return make(near_unit_circle ? __builtin_log1p(((large - 1) * (large + 1)) + (small * small)) / 2
                               : __builtin_log(size),
              carg(z));
}

inline Complex csqrt(Complex z) {
  const double x = __real__ z;
  const double y = __imag__ z;
  if (x == 0 && y == 0)
    return make(0, y);
  if (__builtin_isinf(y))
    return make(__builtin_inf(), y);
  const double root = __builtin_fmax(__builtin_fabs(x), __builtin_fabs(y)) > 1e300
                          ? 2 * __builtin_sqrt((__builtin_fabs(x / 8)) + __builtin_hypot(x / 8, y / 8))
                          : __builtin_sqrt(2 * (__builtin_fabs(x) + __builtin_hypot(x, y))) / 2;
  const double other = __builtin_fabs(y) / (2 * root);
  return x >= 0 ? make(root, __builtin_copysign(other, y)) : make(other, __builtin_copysign(root, y));
}

inline Complex cpow(Complex base, Complex exponent) { return cexp(exponent * clog(base)); }

inline Complex csinh(Complex z) {
  const double x = __real__ z;
  const double y = __imag__ z;
  return make(__builtin_sinh(x) * __builtin_cos(y), y == 0 ? y : __builtin_cosh(x) * __builtin_sin(y));
}

inline Complex ccosh(Complex z) {
  const double x = __real__ z;
  const double y = __imag__ z;
  return make(__builtin_cosh(x) * __builtin_cos(y),
              y == 0 ? y * __builtin_copysign(1.0, x) : __builtin_sinh(x) * __builtin_sin(y));
}

inline Complex ctanh(Complex z) {
  const double x = __real__ z;
  const double y = __imag__ z;
  if (__builtin_fabs(x) > 22) // tanh(x) rounds to 1 from here on.
    return make(__builtin_copysign(1.0, x),
                4 * __builtin_sin(y) * __builtin_cos(y) * __builtin_exp(-2 * __builtin_fabs(x)));
  const double t = __builtin_tan(y);
  const double s = __builtin_sinh(x);
  const double b = 1 + (t * t);
  const double scale = 1 + (b * s * s);
  return make(b * __builtin_sqrt(1 + (s * s)) * s / scale, t / scale);
}

inline Complex csin(Complex z) { return over_i(csinh(times_i(z))); }
inline Complex ccos(Complex z) { return ccosh(times_i(z)); }
inline Complex ctan(Complex z) { return over_i(ctanh(times_i(z))); }

inline Complex casin(Complex z) {
  const Complex m = csqrt(make(1 - __real__ z, -__imag__ z));
  const Complex p = csqrt(make(1 + __real__ z, __imag__ z));
  return make(__builtin_atan2(__real__ z, (__real__ m * __real__ p) - (__imag__ m * __imag__ p)),
              __builtin_asinh((__real__ m * __imag__ p) - (__imag__ m * __real__ p)));
}

inline Complex cacos(Complex z) {
  const Complex m = csqrt(make(1 - __real__ z, -__imag__ z));
  const Complex p = csqrt(make(1 + __real__ z, __imag__ z));
  return make(2 * __builtin_atan2(__real__ m, __real__ p),
              __builtin_asinh((__real__ p * __imag__ m) - (__imag__ p * __real__ m)));
}

inline Complex cacosh(Complex z) {
  const Complex angle = cacos(z);
  return make(__builtin_fabs(__imag__ angle), __builtin_copysign(__real__ angle, __imag__ z));
}

inline Complex catanh(Complex z) {
  const double x = __builtin_fabs(__real__ z);
  const double y = __imag__ z;
  return make(__builtin_copysign(__builtin_log1p(4 * x / (((1 - x) * (1 - x)) + (y * y))) / 4, __real__ z),
              __builtin_atan2(2 * y, ((1 - x) * (1 + x)) - (y * y)) / 2);
}

inline Complex casinh(Complex z) { return over_i(casin(times_i(z))); }
inline Complex catan(Complex z) { return over_i(catanh(times_i(z))); }

inline ComplexFloat cexpf(ComplexFloat z) {
  const float size = __builtin_expf(__real__ z);
  const float y = __imag__ z;
  return y == 0 ? __builtin_complex(size, y) : __builtin_complex(size * __builtin_cosf(y), size * __builtin_sinf(y));
}

inline ComplexFloat cpowf(ComplexFloat base, ComplexFloat exponent) { return ComplexFloat(cpow(base, exponent)); }
inline ComplexFloat cprojf(ComplexFloat z) { return ComplexFloat(cproj(z)); }
inline ComplexFloat clogf(ComplexFloat z) { return ComplexFloat(clog(z)); }
inline ComplexFloat csqrtf(ComplexFloat z) { return ComplexFloat(csqrt(z)); }
inline ComplexFloat csinf(ComplexFloat z) { return ComplexFloat(csin(z)); }
inline ComplexFloat ccosf(ComplexFloat z) { return ComplexFloat(ccos(z)); }
inline ComplexFloat ctanf(ComplexFloat z) { return ComplexFloat(ctan(z)); }
inline ComplexFloat csinhf(ComplexFloat z) { return ComplexFloat(csinh(z)); }
inline ComplexFloat ccoshf(ComplexFloat z) { return ComplexFloat(ccosh(z)); }
inline ComplexFloat ctanhf(ComplexFloat z) { return ComplexFloat(ctanh(z)); }
inline ComplexFloat casinf(ComplexFloat z) { return ComplexFloat(casin(z)); }
inline ComplexFloat cacosf(ComplexFloat z) { return ComplexFloat(cacos(z)); }
inline ComplexFloat catanf(ComplexFloat z) { return ComplexFloat(catan(z)); }
inline ComplexFloat casinhf(ComplexFloat z) { return ComplexFloat(casinh(z)); }
inline ComplexFloat cacoshf(ComplexFloat z) { return ComplexFloat(cacosh(z)); }
inline ComplexFloat catanhf(ComplexFloat z) { return ComplexFloat(catanh(z)); }

} // namespace ferry::device_library

#pragma clang diagnostic pop
