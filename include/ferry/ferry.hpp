// Ferry runs ordinary C++ on GPUs. This header brings in the whole interface, apart from algorithm.hpp.
#pragma once

#if __cplusplus < 202002L
#error "Ferry needs C++20: compile with -std=c++20 or later"
#endif

#if defined(__clang__) && __clang_major__ < 17 // Clang 17 to 21 can still parse this for an editor.
#error "Ferry needs Clang 22: compile with clang++-22"
#endif

// Editors and linters parse without the plugin, and would flag every [[ferry::kernel]].
#if defined(__clang__) && !__has_cpp_attribute(ferry_kernel)
#pragma clang diagnostic ignored "-Wunknown-attributes"
#endif

// This pragma makes the output of -E and -M depend on the headers that only the device passes read, so that ccache and
// build tools notice when those change.
#if __has_cpp_attribute(ferry_kernel)
#pragma ferry device_sources
#endif

#include <ferry/detail/begin_headers.hpp>

#include <ferry/atomic.hpp>
#include <ferry/buffer.hpp>
#include <ferry/contiguous.hpp>
#include <ferry/device.hpp>
#include <ferry/error.hpp>
#include <ferry/interop.hpp>
#include <ferry/offload.hpp>
#include <ferry/pinned.hpp>
#include <ferry/preload.hpp>
#include <ferry/reduction.hpp>
#include <ferry/region.hpp>
#include <ferry/scan.hpp>
#include <ferry/shape.hpp>
#include <ferry/stats.hpp>
#include <ferry/strategies.hpp>
#include <ferry/team.hpp>
#include <ferry/tensor.hpp>

#ifdef __ferry_emits_kernels // The plugin defines this.
#include <ferry/device_library/arena.hpp>
#include <ferry/device_library/bessel.hpp>
#include <ferry/device_library/bfloat.hpp>
#include <ferry/device_library/characters.hpp>
#include <ferry/device_library/complex.hpp>
#include <ferry/device_library/numbers.hpp>
#include <ferry/device_library/services.hpp>
#include <ferry/device_library/shared_writes.hpp>
#include <ferry/device_library/sorting.hpp>
#include <ferry/device_library/strings.hpp>
#endif

#include <ferry/detail/end_headers.hpp>
