// The functions that host code calls to convert to __bf16, which an older libgcc lacks.
#include <ferry/device_library/bfloat.hpp>

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): the compiler calls these by name.
#pragma GCC visibility push(default)
extern "C" {
__bf16 __truncsfbf2(float x) { return ferry::device_library::__truncsfbf2(x); }
__bf16 __truncdfbf2(double x) { return ferry::device_library::round_to_bf16(x); }
__bf16 __truncxfbf2(long double x) { return ferry::device_library::round_to_bf16(x); }
__bf16 __trunctfbf2(__float128 x) { return ferry::device_library::round_to_bf16(x); }
}
#pragma GCC visibility pop
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)
