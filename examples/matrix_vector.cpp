// A vendor's matrix-vector product between two kernels, with no copy in between: cuBLAS on an NVIDIA GPU, and OpenBLAS
// on the CPU device. Build it with either library or both:
//
//   ./x run examples/matrix_vector.cpp -DWITH_OPENBLAS -lopenblas
//   ./x run examples/matrix_vector.cpp -DWITH_CUBLAS -isystem /usr/local/cuda/include -L/usr/local/cuda/lib64 -lcublas
#include <ferry/ferry.hpp>

#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif
#ifdef WITH_OPENBLAS
#include <cblas.h>
#endif

#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace {

/// Computes y = A x, where A is square and stored by columns. This runs on the host, but the spans hold the device's
/// addresses.
void multiply(ferry::Stream stream, [[maybe_unused]] std::span<const double> a,
              [[maybe_unused]] std::span<const double> x, std::span<double> y) {
  [[maybe_unused]] const int n = static_cast<int>(y.size());
#ifdef WITH_CUBLAS
  if (stream.device().id().family == ferry::abi::Family::cuda) {
    static cublasHandle_t blas = nullptr;
    const double one = 1;
    const double zero = 0;
    if ((blas == nullptr && cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) ||
        cublasSetStream(blas, stream.native<cudaStream_t>()) != CUBLAS_STATUS_SUCCESS ||
        cublasDgemv(blas, CUBLAS_OP_N, n, n, &one, a.data(), n, x.data(), 1, &zero, y.data(), 1) !=
            CUBLAS_STATUS_SUCCESS)
      throw std::runtime_error("cuBLAS failed");
    return;
  }
#endif
#ifdef WITH_OPENBLAS
  if (!stream.device().is_gpu())
    return cblas_dgemv(CblasColMajor, CblasNoTrans, n, n, 1, a.data(), n, x.data(), 1, 0, y.data(), 1);
#endif
  throw std::runtime_error("this build has no BLAS for " + stream.device().name());
}

} // namespace

int main() try {
  const int n = 2000;
  ferry::Buffer<double> a(std::size_t{n} * n);
  ferry::Buffer<double> x(n);
  ferry::Buffer<double> y(n);

  ferry::offload(ferry::Shape{n, n}, [&](int col, int row) {
    a[(col * n) + row] = row - col;
    if (row == 0)
      x[col] = 2;
  });
  ferry::offload_args(multiply, a, x, y);
  ferry::offload(n, [&](int row) { y[row] /= n; });

  const ferry::Stats moved = ferry::stats();
  const std::vector<double> result = y.to_vector();
  bool is_right = true;
  for (int row = 0; row < n; ++row)
    is_right = is_right && std::abs(result[row] - ((2 * row) - (n - 1))) < 1e-9;
  std::printf("matrix-vector product on %s: %s, after %ju copies\n", ferry::Device::current().name().c_str(),
              is_right ? "correct" : "WRONG", std::uintmax_t{moved.copies_to_device + moved.copies_to_host});
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
