// Copies and memory use, Ferry's beside CUDA's.
#pragma once

#include "timing.hpp"

/// Of a `std::vector` of that many bytes: `preload` and `release`, beside `cudaMemcpy` on a GPU.
std::vector<Measurement> time_copy_in(std::size_t bytes);
std::vector<Measurement> time_copy_out(std::size_t bytes);
/// CUDA's copy from one array on the GPU to another, which no kernel outruns. Empty without CUDA.
std::vector<Measurement> time_copy_on_device(std::size_t bytes);

/// Prints what the largest problem takes of a GPU's memory, and how much a million launches add.
void report_memory();
