// What ferry-bench times: one problem, implemented by Ferry or by CUDA.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

enum class Kernel : unsigned char { daxpy, triad };

inline constexpr double alpha = 0.75;

/// A problem's arrays. A kernel writes `out` alone.
struct Arrays {
  std::vector<double> a, b, out;
};

/// A kernel with its data on the device.
struct Resident {
  /// Queues one repetition.
  std::function<void()> launch;
  std::function<void()> wait;
};

/// Puts the data on the device, calls `use`, and brings `out` back.
using Variant = void (*)(Kernel kernel, std::size_t size, Arrays& data,
                         const std::function<void(const Resident&)>& use);

void with_ferry(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use);
void with_cuda(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use);

/// The bytes of the GPU's memory that are in use.
std::size_t cuda_memory_used();
