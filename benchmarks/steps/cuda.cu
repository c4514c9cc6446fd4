// The programs in CUDA: with queued launches, or with a graph of the whole run that is built in advance.

#include "steps/steps.hpp"
#include "timing.hpp"
#include "variants/cuda_support.hpp"

#include <cub/block/block_reduce.cuh>
#include <cublas_v2.h>

namespace steps {
namespace {

constexpr int block_size = 256;

template <class T> class Array {
public:
  explicit Array(const std::vector<T>& values) : count_(values.size()), memory_(allocate(count_ * sizeof(T))) {
    check(cudaMemcpy(data(), values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::vector<T> values() const {
    std::vector<T> copy(count_);
    check(cudaMemcpy(copy.data(), data(), count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return copy;
  }

private:
  std::size_t count_;
  DeviceMemory memory_;
};

class Launcher {
public:
  explicit Launcher(Route route) : route_(route) { check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }
  Launcher(const Launcher&) = delete;
  ~Launcher() { cudaStreamDestroy(stream); }

  void operator()(auto* kernel, dim3 grid, dim3 block, auto... arguments) const {
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t configuration{grid, block, 0, stream, &overlap, route_ == Route::overlapped_graph};
    check(cudaLaunchKernelEx(&configuration, kernel, arguments...));
  }
  void operator()(auto* kernel, int count, auto... arguments) const {
    (*this)(kernel, dim3((count + block_size - 1) / block_size), dim3(std::min(count, block_size)), count,
            arguments...);
  }

  Outcome second_run(const Array<double>& result, const std::function<void()>& launches) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    if (route_ != Route::queued) {
      check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
      launches();
      check(cudaStreamEndCapture(stream, &graph));
      check(cudaGraphInstantiate(&executable, graph));
    }
    const auto run = [&] {
      executable != nullptr ? check(cudaGraphLaunch(executable, stream)) : launches();
      check(cudaStreamSynchronize(stream));
    };
    run();
    const double microseconds = microseconds_for(run);
    if (executable != nullptr) {
      cudaGraphExecDestroy(executable);
      cudaGraphDestroy(graph);
    }
    return {microseconds, result.values()};
  }

  cudaStream_t stream = nullptr;

private:
  Route route_;
};

/// Waits for the kernel before, if this one has started early.
__device__ int own_index() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  return (blockIdx.x * blockDim.x) + threadIdx.x;
}

__global__ void reverse(int n, const double* __restrict__ from, double* __restrict__ to, int step) {
  if (const int i = own_index(); i < n)
    to[i] = from[n - 1 - i] + step;
}

/// The number of steps must be even, as for the stencil.
Outcome tiny(Size size, const Launcher& launch) {
  const Array<double> arrays[] = {Array(first_values(size.n)), Array(first_values(size.n))};
  return launch.second_run(arrays[0], [&] {
    for (int step = 0; step < size.steps; ++step)
      launch(reverse, size.n, arrays[step % 2].data(), arrays[1 - (step % 2)].data(), step);
  });
}

__global__ void rotate(int n, int pairs, const double* __restrict__ angles, double* __restrict__ q) {
  if (const int i = own_index(); i < n) {
    const int first = (i / pairs * 2 * pairs) + (i % pairs);
    const double t = angles[i % pairs], x = q[first], y = q[first + pairs];
    q[first] = (((1 - (t * t)) * x) - (2 * t * y)) / (1 + (t * t));
    q[first + pairs] = (((1 - (t * t)) * y) + (2 * t * x)) / (1 + (t * t));
  }
}

Outcome rotary(Size size, const Launcher& launch) {
  const Array angles(first_values(2 * size.steps * size.n)), q(first_values(2 * rotary_heads * size.n));
  int position = 0;
  return launch.second_run(q, [&] {
    for (int step = 0; step < size.steps; ++step)
      launch(rotate, rotary_heads * size.n, size.n, angles.data() + (position++ * size.n), q.data());
  });
}

__global__ void exchange(int n, double* keys, int run, int distance) {
  if (const int i = own_index(), other = i ^ distance; i < n && other > i)
    if (const double mine = keys[i], theirs = keys[other]; ((i & run) == 0) == (mine > theirs)) {
      keys[i] = theirs;
      keys[other] = mine;
    }
}

Outcome bitonic(Size size, const Launcher& launch) {
  const Array keys(first_values(size.n));
  return launch.second_run(keys, [&] {
    for (int sort = 0; sort < size.steps; ++sort)
      for (int run = 2; run <= size.n; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2)
          launch(exchange, size.n, keys.data(), run, distance);
  });
}

constexpr dim3 patch(32, 8);
dim3 patches(int side) { return dim3((side + patch.x - 1) / patch.x, (side + patch.y - 1) / patch.y); }

__global__ void smooth(int n, const double* __restrict__ u, double* __restrict__ v) {
  const int col = 1 + own_index(), row = 1 + (blockIdx.y * blockDim.y) + threadIdx.y;
  if (const int at = (row * n) + col; row < n - 1 && col < n - 1)
    v[at] = 0.2 * (u[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
}

Outcome stencil(Size size, const Launcher& launch) {
  const Array<double> arrays[] = {Array(first_values(size.n * size.n)), Array(first_values(size.n * size.n))};
  return launch.second_run(arrays[0], [&] {
    for (int step = 0; step < size.steps; ++step)
      launch(smooth, patches(size.n - 2), patch, size.n, arrays[step % 2].data(), arrays[1 - (step % 2)].data());
  });
}

__global__ void divide_column(int rest, int n, int k, double* a) {
  if (const int i = own_index(); i < rest)
    a[((k + 1 + i) * n) + k] /= a[(k * n) + k];
}

__global__ void subtract_rows(int n, int k, double* a) {
  const int col = k + 1 + own_index(), row = k + 1 + (blockIdx.y * blockDim.y) + threadIdx.y;
  if (row < n && col < n)
    a[(row * n) + col] -= a[(row * n) + k] * a[(k * n) + col];
}

Outcome elimination(Size size, const Launcher& launch) {
  const int n = size.n;
  std::vector<double> values = first_values(n * n);
  for (int k = 0; k < n; ++k)
    values[(k * n) + k] += n;
  const Array a(values);
  return launch.second_run(a, [&] {
    for (int k = 0; k < n - 1; ++k) {
      launch(divide_column, n - k - 1, n, k, a.data());
      launch(subtract_rows, patches(n - k - 1), patch, n, k, a.data());
    }
  });
}

__global__ void add_squares(int n, const double* __restrict__ x, double* sum) {
  const int i = own_index();
  using Reduce = cub::BlockReduce<double, block_size>;
  __shared__ Reduce::TempStorage storage;
  const double total = Reduce(storage).Sum(i < n ? x[i] * x[i] : 0);
  if (threadIdx.x == 0)
    atomicAdd(sum, total);
}

__global__ void rescale(int n, double* __restrict__ x, const double* __restrict__ sum, double* next_sum) {
  const int i = own_index();
  if (i < n)
    x[i] = (x[i] * (1 / sqrt(*sum))) + 0.5;
  if (i == 0)
    *next_sum = 0;
}

Outcome scaled_sum(Size size, const Launcher& launch) {
  const Array x(first_values(size.n)), sums(std::vector<double>(2));
  return launch.second_run(x, [&] {
    for (int step = 0; step < size.steps; ++step) {
      launch(add_squares, size.n, x.data(), sums.data() + (step % 2));
      launch(rescale, size.n, x.data(), sums.data() + (step % 2), sums.data() + 1 - (step % 2));
    }
  });
}

__global__ void multiply(int n, const int* __restrict__ starts, const int* __restrict__ columns,
                         const double* __restrict__ entries, const double* __restrict__ p, double* __restrict__ q) {
  if (const int row = own_index(); row < n) {
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      sum += entries[k] * p[columns[k]];
    q[row] = sum;
  }
}

__global__ void turn(int n, double beta, const double* __restrict__ r, double* __restrict__ p) {
  if (const int i = own_index(); i < n)
    p[i] = r[i] + (beta * p[i]);
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(cublasGetStatusString(status));
}

Outcome gradients(Size size, const Launcher& launch) {
  const Laplacian a(size.n);
  const int n = size.n * size.n;
  const Array starts(a.starts), columns(a.columns);
  const Array entries(a.entries), b(first_values(n)), x(b.values()), r(b.values()), p(b.values()), q(b.values());
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(blas, cublasDestroy);
  check(cublasSetStream(blas, launch.stream));
  const auto dot = [&](const Array<double>& one, const Array<double>& other) {
    double sum = 0;
    check(cublasDdot(blas, n, one.data(), 1, other.data(), 1, &sum));
    return sum;
  };
  const auto add = [&](double times, const Array<double>& term, const Array<double>& to) {
    check(cublasDaxpy(blas, n, &times, term.data(), 1, to.data(), 1));
  };
  return launch.second_run(x, [&] {
    ::check(cudaMemsetAsync(x.data(), 0, n * sizeof(double), launch.stream));
    for (const Array<double>* copy : {&r, &p})
      check(cublasDcopy(blas, n, b.data(), 1, copy->data(), 1));
    double residual = dot(r, r);
    for (int step = 0; step < size.steps; ++step) {
      launch(multiply, n, starts.data(), columns.data(), entries.data(), p.data(), q.data());
      const double alpha = residual / dot(p, q);
      add(alpha, p, x);
      add(-alpha, q, r);
      const double next = dot(r, r);
      if (next < residual_wanted)
        break;
      launch(turn, n, next / residual, r.data(), p.data());
      residual = next;
    }
  });
}

__global__ void square(int n, const double* __restrict__ from, double* __restrict__ to) {
  if (const int i = own_index(); i < n)
    to[i] = from[i] * from[i];
}

__global__ void blend(int n, double weight, const double* __restrict__ first, const double* __restrict__ second,
                      double* __restrict__ to) {
  if (const int i = own_index(); i < n)
    to[i] = (weight * first[i]) + ((1 - weight) * second[i]);
}

Outcome chain(Size size, const Launcher& launch) {
  const int n = size.n;
  const Array x(first_values(n)), y(x.values()), first(x.values()), second(x.values()), third(x.values());
  return launch.second_run(x, [&] {
    for (int step = 0; step < size.steps; ++step) {
      launch(square, n, x.data(), first.data());
      launch(blend, n, 0.25, first.data(), y.data(), second.data());
      launch(square, n, second.data(), third.data());
      launch(blend, n, 0.5, third.data(), first.data(), second.data());
      launch(blend, n, 0.75, second.data(), y.data(), x.data());
    }
  });
}

} // namespace

Outcome run_with_cuda(Program program, Size size, Route route) {
  constexpr std::array all = {tiny, rotary, bitonic, stencil, elimination, scaled_sum, gradients, chain};
  return all.at(static_cast<std::size_t>(program))(size, Launcher(route));
}

} // namespace steps
