#include "inference/section.hpp"

#include <cublas_v2.h>

#include <stdexcept>

namespace inference {

// cuBLAS stores matrices by columns, so it sees each of ours transposed, and computes Cᵀ = Bᵀ·Aᵀ.
void multiply_with_cublas(int side, bool is_transposed, const void* a, const void* b, float* c, int repetitions) {
  static cublasHandle_t handle = nullptr;
  cublasStatus_t status = handle == nullptr ? cublasCreate(&handle) : CUBLAS_STATUS_SUCCESS;
  const float one = 1;
  const float zero = 0;
  for (int k = 0; k < repetitions && status == CUBLAS_STATUS_SUCCESS; ++k)
    status = cublasGemmEx(handle, is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b,
                          CUDA_R_16BF, side, a, CUDA_R_16BF, side, &zero, c, CUDA_R_32F, side, CUBLAS_COMPUTE_32F,
                          CUBLAS_GEMM_DEFAULT);
  if (status != CUBLAS_STATUS_SUCCESS || cudaDeviceSynchronize() != cudaSuccess)
    throw std::runtime_error("cuBLAS could not multiply");
}

} // namespace inference
