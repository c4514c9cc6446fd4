#include "variant.hpp"

#include <stdexcept>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

class DeviceArray {
public:
  explicit DeviceArray(const std::vector<double>& values) : bytes_(values.size() * sizeof(double)) {
    check(cudaMalloc(&data_, bytes_));
    check(cudaMemcpy(data_, values.data(), bytes_, cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  double* get() const { return data_; }
  void copy_to(std::vector<double>& values) const {
    check(cudaMemcpy(values.data(), data_, bytes_, cudaMemcpyDeviceToHost));
  }

private:
  std::size_t bytes_;
  double* data_ = nullptr;
};

constexpr unsigned block = 256;

__device__ std::size_t global_index() { return (std::size_t{blockIdx.x} * block) + threadIdx.x; }

__global__ void __launch_bounds__(block)
    daxpy(std::size_t n, double factor, const double* __restrict__ a, double* __restrict__ out) {
  if (const std::size_t i = global_index(); i < n)
    out[i] += factor * a[i];
}

__global__ void __launch_bounds__(block) triad(std::size_t n, double factor, const double* __restrict__ a,
                                               const double* __restrict__ b, double* __restrict__ out) {
  if (const std::size_t i = global_index(); i < n)
    out[i] = b[i] + (factor * a[i]);
}

} // namespace

void with_cuda(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use) {
  const DeviceArray a(data.a), b(data.b), out(data.out);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaDeviceSynchronize());
  const unsigned grid = (size + block - 1) / block;

  const auto launch = [&] {
    switch (kernel) {
    case Kernel::daxpy:
      return daxpy<<<grid, block, 0, stream>>>(size, alpha, a.get(), out.get());
    case Kernel::triad:
      return triad<<<grid, block, 0, stream>>>(size, alpha, a.get(), b.get(), out.get());
    }
  };
  use({.launch = launch, .wait = [&] { check(cudaStreamSynchronize(stream)); }});
  check(cudaGetLastError());
  check(cudaStreamDestroy(stream));
  out.copy_to(data.out);
}

std::size_t cuda_memory_used() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total));
  return total - free;
}
