// Ferry runs ordinary C++ on GPUs. This header brings in the whole interface.
#pragma once

#if __cplusplus < 202002L
#error "Ferry needs C++20: compile with -std=c++20 or later"
#endif

// Editors and linters parse without the plugin, and would flag every [[ferry::kernel]].
#if defined(__clang__) && !__has_cpp_attribute(ferry::kernel)
#pragma clang diagnostic ignored "-Wunknown-attributes"
#endif

#include <ferry/contiguous.hpp>
#include <ferry/device.hpp>
#include <ferry/error.hpp>
#include <ferry/offload.hpp>
#include <ferry/preload.hpp>
#include <ferry/reduction.hpp>
#include <ferry/region.hpp>
#include <ferry/scan.hpp>
#include <ferry/shape.hpp>
#include <ferry/stats.hpp>
#include <ferry/strategies.hpp>
#include <ferry/team.hpp>

#ifdef FERRY_DEVICE_PASS
#include <ferry/device_library/complex.hpp>
#include <ferry/device_library/numbers.hpp>
#include <ferry/device_library/services.hpp>
#include <ferry/device_library/strings.hpp>
#endif
