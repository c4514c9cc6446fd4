__global__ void increment(int* values) { ++values[blockIdx.x]; }

bool increment_with_cuda(int* values, int count) {
  int* copy = nullptr;
  const size_t bytes = count * sizeof(int);
  cudaMalloc(&copy, bytes);
  cudaMemcpy(copy, values, bytes, cudaMemcpyHostToDevice);
  increment<<<count, 1>>>(copy);
  cudaMemcpy(values, copy, bytes, cudaMemcpyDeviceToHost);
  cudaFree(copy);
  return cudaGetLastError() == cudaSuccess;
}
