// The calls of cuBLAS and cuSPARSE. cuBLAS works in FP32 throughout: it uses TF32 only when asked to.
// Its matrices are stored by columns, so it sees each of ours transposed, and computes Cᵀ = Bᵀ·Aᵀ.
#include "loops/experts/candidates.cuh"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cusparse.h>

#include <array>

namespace loops {
namespace {

using ::check;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(cublasGetStatusString(status));
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    throw std::runtime_error(cusparseGetErrorString(status));
}

template <class T> constexpr T one = 1;
template <class T> constexpr T zero = 0;

/// Makes one of a library's objects, and owns it.
template <class T, class Status, class... Parameters>
std::shared_ptr<T> make(Status (*create)(T**, Parameters...), auto destroy, auto... arguments) {
  T* object = nullptr;
  check(create(&object, arguments...));
  return {object, destroy};
}

/// A library's handle takes long to make, so it lasts as long as the program.
template <class T, class Status> T* handle(Status (*create)(T**)) {
  static T* const only = make(create, [](T*) {}).get();
  return only;
}

Candidate gemv(Operands d, cublasOperation_t operation, const float* x) {
  return {named("cuBLAS", "Sgemv"), [=] {
            check(cublasSgemv(handle(cublasCreate), operation, d.n, d.m, &one<float>, d.a, d.n, x, 1, &zero<float>,
                              d.floats, 1));
          }};
}

/// The sums of the rows or of the columns, as a product with ones.
Candidate sums(Operands d, cublasOperation_t operation, int terms) {
  const std::vector<float> ones(terms, 1);
  const std::shared_ptr<void> x = allocate(terms * sizeof(float));
  check(cudaMemcpy(x.get(), ones.data(), terms * sizeof(float), cudaMemcpyHostToDevice));
  const Candidate product = gemv(d, operation, static_cast<const float*>(x.get()));
  return {product.name, [x, product] { product.launch(); }};
}

/// The algorithms that cuBLASLt thinks best, and the plain call where there is no epilogue.
Candidates products(Loop loop, Operands d) {
  const bool is_transposed = loop == Loop::product_nt;
  const cublasOperation_t of_b = is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int pitch = is_transposed ? d.k : d.n;
  const auto operation = make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(operation.get(), attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, of_b);
  Candidates all;
  if (loop == Loop::dense_layer) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, d.c);
  } else {
    all.push_back({named("cuBLAS", "Sgemm"), [=] {
                     check(cublasSgemm(handle(cublasCreate), of_b, CUBLAS_OP_N, d.n, d.m, d.k, &one<float>, d.b, pitch,
                                       d.a, d.k, &zero<float>, d.floats, d.n));
                   }});
  }

  const auto layout = [](int rows, int cols) {
    return make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, CUDA_R_32F, rows, cols, rows);
  };
  const auto b = layout(pitch, is_transposed ? d.n : d.k), a = layout(d.k, d.m), c = layout(d.n, d.m);
  const auto preference = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &scratch_bytes,
                                             sizeof scratch_bytes));
  std::array<cublasLtMatmulHeuristicResult_t, 8> found;
  int count = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle(cublasLtCreate), operation.get(), b.get(), a.get(), c.get(), c.get(),
                                       preference.get(), found.size(), found.data(), &count));
  for (int rank = 0; rank < count; ++rank)
    all.push_back({named("cuBLAS", "Lt choice", rank), [=, algorithm = found[rank].algo] {
                     check(cublasLtMatmul(handle(cublasLtCreate), operation.get(), &one<float>, d.b, b.get(), d.a,
                                          a.get(), &zero<float>, d.floats, c.get(), d.floats, c.get(), &algorithm,
                                          d.scratch, scratch_bytes, nullptr));
                   }});
  return all;
}

/// cuSPARSE may analyse the matrix beforehand, outside the timing.
Candidate spmv(Operands d, cusparseSpMVAlg_t algorithm, int number) {
  const auto a = make(cusparseCreateConstCsr, cusparseDestroySpMat, d.m, d.m, d.entries, d.starts, d.indices, d.u,
                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
  const auto x = make(cusparseCreateConstDnVec, cusparseDestroyDnVec, d.m, d.v, CUDA_R_64F);
  const auto y = make(cusparseCreateDnVec, cusparseDestroyDnVec, d.m, d.doubles, CUDA_R_64F);
  const auto call = [=](auto function, auto last) {
    check(function(handle(cusparseCreate), CUSPARSE_OPERATION_NON_TRANSPOSE, &one<double>, a.get(), x.get(),
                   &zero<double>, y.get(), CUDA_R_64F, algorithm, last));
  };
  std::size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  const std::shared_ptr<void> buffer = allocate(bytes);
#if CUDART_VERSION >= 12040
  call(cusparseSpMV_preprocess, buffer.get());
#endif
  return {named("cuSPARSE", "algorithm", number), [=] { call(cusparseSpMV, buffer.get()); }};
}

} // namespace

Candidates library_candidates(Loop loop, Operands d) {
  switch (loop) {
  case Loop::row_sum:
    return {sums(d, CUBLAS_OP_T, d.n)};
  case Loop::column_sum:
    return {sums(d, CUBLAS_OP_N, d.m)};
  case Loop::matvec:
    return {gemv(d, CUBLAS_OP_T, d.b)};
  case Loop::spmv:
    return {spmv(d, CUSPARSE_SPMV_CSR_ALG1, 1), spmv(d, CUSPARSE_SPMV_CSR_ALG2, 2)};
  case Loop::product:
  case Loop::product_nt:
  case Loop::dense_layer:
    return products(loop, d);
  default:
    return {};
  }
}

} // namespace loops
