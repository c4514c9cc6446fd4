#include "variant.hpp"

#include <stdexcept>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

template <class T> class DeviceArray {
public:
  explicit DeviceArray(const std::vector<T>& values) : bytes_(values.size() * sizeof(T)) {
    check(cudaMalloc(&data_, bytes_));
    check(cudaMemcpy(data_, values.data(), bytes_, cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }

private:
  std::size_t bytes_;
  T* data_ = nullptr;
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

__global__ void __launch_bounds__(block)
    relax(std::size_t n, const double* __restrict__ from, double* __restrict__ to) {
  const std::size_t row = 1 + (blockIdx.y * blockDim.y) + threadIdx.y,
                    col = 1 + (blockIdx.x * blockDim.x) + threadIdx.x;
  if (const std::size_t at = (row * n) + col; row < n - 1 && col < n - 1)
    to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at + n] + from[at - n]);
}

__global__ void __launch_bounds__(block)
    gemm(std::size_t n, const double* __restrict__ a, const double* __restrict__ b, double* __restrict__ out) {
  const std::size_t row = (blockIdx.y * blockDim.y) + threadIdx.y, col = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (row >= n || col >= n)
    return;
  double sum = 0;
  for (std::size_t k = 0; k < n; ++k)
    sum += a[(row * n) + k] * b[(k * n) + col];
  out[(row * n) + col] = sum;
}

__global__ void __launch_bounds__(block)
    gather(std::size_t n, const int* __restrict__ order, const double* __restrict__ a, double* __restrict__ out) {
  if (const std::size_t i = global_index(); i < n)
    out[i] = a[order[i]];
}

} // namespace

void with_cuda(Kernel kernel, std::size_t size, Arrays& data, const std::function<void(const Resident&)>& use) {
  const DeviceArray a(data.a), b(data.b), out(data.out);
  const DeviceArray order(data.order);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaDeviceSynchronize());
  const unsigned grid = (size + block - 1) / block;
  const dim3 tile(32, 8), tiles((size + tile.x - 1) / tile.x, (size + tile.y - 1) / tile.y);

  const auto launch = [&] {
    switch (kernel) {
    case Kernel::daxpy:
    case Kernel::ragged: // One block covers every one of its shapes.
      return daxpy<<<grid, block, 0, stream>>>(size, alpha, a.get(), out.get());
    case Kernel::triad:
      return triad<<<grid, block, 0, stream>>>(size, alpha, a.get(), b.get(), out.get());
    case Kernel::jacobi_2d:
      relax<<<tiles, tile, 0, stream>>>(size, out.get(), b.get());
      return relax<<<tiles, tile, 0, stream>>>(size, b.get(), out.get());
    case Kernel::gemm:
      return gemm<<<tiles, tile, 0, stream>>>(size, a.get(), b.get(), out.get());
    case Kernel::gather:
      return gather<<<grid, block, 0, stream>>>(size, order.get(), a.get(), out.get());
    }
  };
  use({.launch = launch, .wait = [&] { check(cudaStreamSynchronize(stream)); }});
  check(cudaGetLastError());
  check(cudaStreamDestroy(stream));
  check(cudaMemcpy(data.out.data(), out.get(), data.out.size() * sizeof(double), cudaMemcpyDeviceToHost));
}

std::size_t cuda_memory_used() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total));
  return total - free;
}
