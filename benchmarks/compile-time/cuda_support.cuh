// What the CUDA twins share: an array on the device, and a sum that needs no library.
#pragma once

#include <vector>

template <class T> struct DeviceArray {
  explicit DeviceArray(const std::vector<T>& host) : size(host.size()) {
    cudaMalloc(&data, size * sizeof(T));
    cudaMemcpy(data, host.data(), size * sizeof(T), cudaMemcpyHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  std::vector<T> to_vector() const {
    std::vector<T> host(size);
    cudaMemcpy(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }

  T* data = nullptr;
  std::size_t size;
};

constexpr int block = 256;
inline int blocks_for(int count) { return (count + block - 1) / block; }
__device__ inline int this_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline void add_to(double* total, double value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0)
    atomicAdd(total, value);
}
