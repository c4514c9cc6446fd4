// The suite in CUDA: restrict pointers, blocks of constant size, launches queued on one stream, and CUB.
#include "variant.hpp"
#include "variants/cuda_support.hpp"

#include <ferry/shape.hpp>

#include <algorithm>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>

#define KERNEL __host__ __device__ __forceinline__ static
#define HELPER KERNEL

using In = const double* __restrict__;
using Out = double* __restrict__;
using Indices = const Index* __restrict__;

struct Pinned {
  double sum;
  std::array<unsigned, histogram_bins> counts; ///< Shared memory has no quick atomics for wider ones.
};

/// What is made once, outside the timing.
struct Session {
  Session() {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMallocHost(&pinned, sizeof(Pinned)));
  }

  cudaStream_t stream = nullptr;
  Pinned* pinned = nullptr;
  std::size_t scratch_bytes = std::size_t{4} << 20;
  DeviceMemory scratch = allocate(scratch_bytes);
  DeviceMemory counts = allocate(sizeof(Pinned::counts));
};

static Session& session() {
  static Session& only = *new Session;
  return only;
}

static void wait() { check(cudaStreamSynchronize(session().stream)); }

template <class T> static T* raw(std::span<T> array) { return array.data(); }
template <class T> static T raw(T value) { return value; }

template <class T> struct Parameter {
  using Type = T;
};
template <class T> struct Parameter<std::span<T>> {
  using Type = T* __restrict__;
};

constexpr unsigned threads = 256;
/// By rank; these are RAJAPerf's.
constexpr dim3 blocks[] = {{}, {threads, 1, 1}, {32, 8, 1}, {32, 4, 2}};

struct Box {
  Index begin[3], end[3]; ///< By axis, x first.
};

template <auto Body, std::size_t Rank, class... Arguments>
__global__ void __launch_bounds__(threads) each_index(Box box, typename Parameter<Arguments>::Type... arguments) {
  constexpr unsigned width = blocks[Rank].x, height = blocks[Rank].y, depth = blocks[Rank].z;
  const Index x = box.begin[0] + (blockIdx.x * width + threadIdx.x);
  const Index y = box.begin[1] + (blockIdx.y * height + threadIdx.y);
  const Index z = box.begin[2] + (blockIdx.z * depth + threadIdx.z);
  if (x >= box.end[0] || (Rank > 1 && y >= box.end[1]) || (Rank > 2 && z >= box.end[2]))
    return;
  if constexpr (Rank == 1)
    Body(x, arguments...);
  else if constexpr (Rank == 2)
    Body(y, x, arguments...);
  else
    Body(z, y, x, arguments...);
}

template <auto Body, class Space, class... Arguments> static void offload(Space space, Arguments... arguments) {
  constexpr std::size_t rank = ferry::detail::ShapeTraits<Space>::rank;
  const ferry::Shape<rank> shape(space);
  Box box{.end = {1, 1, 1}};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    box.begin[axis] = shape[rank - 1 - axis].begin;
    box.end[axis] = shape[rank - 1 - axis].end;
  }
  const auto cover = [&](int axis, unsigned size) {
    return unsigned((box.end[axis] - box.begin[axis] + size - 1) / size);
  };
  const dim3 block = blocks[rank], grid(cover(0, block.x), cover(1, block.y), cover(2, block.z));
  each_index<Body, rank, Arguments...><<<grid, block, 0, session().stream>>>(box, raw(arguments)...);
}

#include "suite/repetitions.hpp"

template <auto Term, class... Arguments> struct TermAt {
  __host__ __device__ double operator()(int i) const {
    return cuda::std::apply([i](auto... each) { return Term(i, each...); }, arguments);
  }
  cuda::std::tuple<Arguments...> arguments;
};

template <auto Term, class... Arguments> static double sum(Index n, Arguments... arguments) {
  Session& s = session();
  check(cub::DeviceReduce::TransformReduce(
      s.scratch.get(), s.scratch_bytes, thrust::counting_iterator<int>(0), &s.pinned->sum, int(n), cuda::std::plus<>(),
      TermAt<Term, decltype(raw(arguments))...>{{raw(arguments)...}}, 0.0, s.stream));
  wait();
  return s.pinned->sum;
}

/// Unless it is told that three blocks at once are enough, nvcc keeps a stencil to 32 registers and few loads in
/// flight.
template <auto Value, class... Arguments>
__global__ void __launch_bounds__(threads, 3)
    each_zone(Index count, Indices zones, Out out, typename Parameter<Arguments>::Type... arguments) {
  if (const Index k = blockIdx.x * threads + threadIdx.x; k < count)
    out[zones[k]] = Value(zones[k], arguments...);
}

template <auto Value, class... Arguments>
static void at_zones(std::span<const Index> zones, std::span<double> out, Arguments... arguments) {
  each_zone<Value, Arguments...><<<(zones.size() + threads - 1) / threads, threads, 0, session().stream>>>(
      zones.size(), zones.data(), out.data(), raw(arguments)...);
}

static void scan(std::span<const double> in, std::span<double> out) {
  Session& s = session();
  check(
      cub::DeviceScan::ExclusiveSum(s.scratch.get(), s.scratch_bytes, in.data(), out.data(), int(in.size()), s.stream));
}

static void histogram(std::span<const Index> bins, std::array<Index, histogram_bins>& counts) {
  Session& s = session();
  check(cub::DeviceHistogram::HistogramEven(s.scratch.get(), s.scratch_bytes, bins.data(),
                                            static_cast<unsigned*>(s.counts.get()), histogram_bins + 1, 0,
                                            int(histogram_bins), int(bins.size()), s.stream));
  check(cudaMemcpyAsync(&s.pinned->counts, s.counts.get(), sizeof(Pinned::counts), cudaMemcpyDeviceToHost, s.stream));
  wait();
  std::ranges::copy(s.pinned->counts, counts.begin());
}

constexpr unsigned side = 16;

__global__ void __launch_bounds__(threads) multiply_tiles(Index n, In a, In b, Out c) {
  __shared__ double left[side][side], right[side][side];
  const unsigned x = threadIdx.x, y = threadIdx.y;
  const Index row = blockIdx.y * side + y, col = blockIdx.x * side + x;
  double total = 0;
  for (Index first = 0; first < n; first += side) {
    left[y][x] = row < n && first + x < n ? a[row * n + first + x] : 0;
    right[y][x] = col < n && first + y < n ? b[(first + y) * n + col] : 0;
    __syncthreads();
    for (unsigned k = 0; k < side; ++k)
      total += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n && col < n)
    c[row * n + col] = total;
}

static void tiled_product(Index n, std::span<const double> a, std::span<const double> b, std::span<double> c) {
  const unsigned tiles = (n + side - 1) / side;
  multiply_tiles<<<dim3(tiles, tiles), dim3(side, side), 0, session().stream>>>(n, a.data(), b.data(), c.data());
}

static void resident(Kernel kernel, const Arrays& host, Totals& totals, const std::function<void(const Repeat&)>& use) {
  std::vector<DeviceMemory> owned;
  const auto upload = [&]<class T>(std::span<T>& array) {
    if (array.empty())
      return;
    void* copy = owned.emplace_back(allocate(array.size_bytes())).get();
    check(cudaMemcpy(copy, array.data(), array.size_bytes(), cudaMemcpyHostToDevice));
    array = {static_cast<T*>(copy), array.size()};
  };
  Arrays device = host;
  std::ranges::for_each(device.in, upload);
  std::ranges::for_each(device.out, upload);
  upload(device.indices);
  check(cudaDeviceSynchronize());

  use([&](int repetitions) { repeat(kernel, device, totals, repetitions); });
  check(cudaGetLastError());
  for (std::size_t k = 0; k < host.out.size(); ++k)
    check(cudaMemcpy(host.out[k].data(), device.out[k].data(), host.out[k].size_bytes(), cudaMemcpyDeviceToHost));
}

static const AddVariant added({.name = "cuda", .resident = resident});
