// Ferry runs ordinary C++ on GPUs. This header brings in the whole interface.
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
#if __has_cpp_attribute(ferry_kernel) && !defined(FERRY_DEVICE_PASS)
#pragma ferry device_sources
#endif

// A program's warning flags are meant for its own code, so they are turned off for Ferry's headers.
#if defined(__clang__) && !defined(FERRY_HEADER_WARNINGS)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#endif

// Builds often choose a type or a size with a short macro such as -DT=float. `T` is the only such name that Ferry's
// headers use, so it is hidden while they are read.
#pragma push_macro("T")
#undef T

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

#ifdef FERRY_DEVICE_PASS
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

#pragma pop_macro("T")

#if defined(__clang__) && !defined(FERRY_HEADER_WARNINGS)
#pragma clang diagnostic pop
#endif
