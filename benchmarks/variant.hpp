// What ferry-bench times: one problem, implemented by Ferry or by CUDA.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

/// `ragged` is DAXPY behind a guard, over a shape that grows and shrinks, so that Ferry proves each launch anew.
enum class Kernel : unsigned char { daxpy, ragged, triad, jacobi_2d, gemm, gather };

inline constexpr double alpha = 0.75;
inline constexpr std::size_t ragged_shapes = 32;

/// A problem's arrays. Its result is in `out`. The size of one on matrices is their side.
struct Arrays {
  std::vector<double> a, b, out;
  std::vector<int> order;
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
/// The same source, compiled with `bounds=off`.
void with_ferry_unchecked(Kernel kernel, std::size_t size, Arrays& data,
                          const std::function<void(const Resident&)>& use);
void with_cuda(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use);

/// The bytes of the GPU's memory that are in use.
std::size_t cuda_memory_used();
