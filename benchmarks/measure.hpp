// Checks and times one problem.
#pragma once

#include "problems.hpp"
#include "timing.hpp"

/// Null if it was not built.
const Variant* variant_named(std::string_view name);

/// Throws unless each variant computes what the serial loops do, staged and (if Ferry's) not.
void check_results(const Problem& problem, const Inputs& inputs, const std::vector<const Variant*>& compared);

/// For one repetition, with the data on the device.
std::vector<Measurement> time_resident(const Problem& problem, const Inputs& inputs,
                                       const std::vector<const Variant*>& compared);

/// For all repetitions and their copies, with `preload` and without.
std::vector<Measurement> time_totals(const Problem& problem, const Inputs& inputs);
