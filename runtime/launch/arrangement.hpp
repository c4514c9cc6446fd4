// Decides whether a variant that reshapes a kernel's loops suits a launch, and how its threads then share the work.
//
// The choice follows from the launch's numbers and the device's size alone, so a sum has the same order on every run.
#pragma once

#include "devices/backend.hpp"

#include <functional>
#include <optional>
#include <random>

namespace ferry::runtime {

/// The grid of one phase, with the settings that go with it (see `abi::Setting`).
struct Layout {
  Geometry geometry;
  std::uint32_t lanes_log2 = 0, abreast_log2 = 0;
};

struct Arrangement {
  abi::Domain domain{}; ///< The variant's dimensions, in the order of its schedule.
  Layout layout;
  std::uint32_t splits = 1, lead = 0;
  Layout last;                     ///< Of the last phase, if there are several splits.
  std::uint64_t partial_bytes = 0; ///< What all the splits leave for later phases.
};

/// What decides an arrangement, besides the variant.
struct Circumstances {
  const abi::Plan& plan;
  const abi::Domain& domain;
  std::span<const std::uint64_t> block; ///< The argument block, with all its numbers.
  std::uint32_t processors = 1;         ///< How many blocks of full size the device runs at once.
  bool allows_phases = false;
  /// For tests: with this, any legal arrangement will do, and it picks one.
  std::mt19937* dice = nullptr;
};

/// Returns nothing if the variant must not run the launch, or would be no faster than the kernel as it was written.
/// `max_threads` gives the size of the variant's largest block, and is asked only about a promising variant.
std::optional<Arrangement> arrange(const abi::Variant& variant, const Circumstances& given,
                                   const std::function<std::uint32_t()>& max_threads);

} // namespace ferry::runtime
