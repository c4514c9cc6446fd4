// The algorithms with CUB. All its memory is allocated before the clock starts, and a count goes straight to pinned
// memory, for which each repetition waits.

#include "algorithms/algorithms.hpp"
#include "timing.hpp"
#include "variants/cuda_support.hpp"

#include <cub/cub.cuh>

#include <numeric>

namespace algorithms {
namespace {

template <class T> class Array {
public:
  explicit Array(std::size_t size) : size_(size) { check(cudaMalloc(&data_, size * sizeof(T))); }
  explicit Array(const std::vector<T>& values) : Array(values.size()) {
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyDefault));
  }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data_); }

  T* data() const { return data_; }
  void copy_to(T* other) const { check(cudaMemcpyAsync(other, data_, size_ * sizeof(T), cudaMemcpyDeviceToDevice)); }

private:
  T* data_ = nullptr;
  std::size_t size_;
};

template <class T> std::uint64_t checksum_on_device(const T* data, std::size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDefault));
  return checksum(values, count);
}

/// Times `before()` and then `call(scratch, bytes)`, which is a function of CUB's.
double time(Size size, bool waits, const auto& before, const auto& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const Array<char> scratch(bytes);
  const auto repeat = [&](int times) {
    for (int k = 0; k < times; ++k) {
      before();
      check(call(scratch.data(), bytes));
      if (waits)
        check(cudaStreamSynchronize(nullptr));
    }
    check(cudaStreamSynchronize(nullptr));
  };
  repeat(1);
  return microseconds_for([&] { repeat(size.repetitions); }) / size.repetitions;
}

int* pinned_count() {
  static int* count = nullptr;
  if (count == nullptr)
    check(cudaMallocHost(&count, sizeof *count));
  return count;
}

template <class T> Outcome time_sort(Size size) {
  const Array in(random_numbers<T>(size.n));
  const Array<T> first(size.n), second(size.n);
  cub::DoubleBuffer keys(first.data(), second.data());
  const double microseconds = time(
      size, false, [&] { in.copy_to(keys.Current()); },
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, static_cast<int>(size.n));
      });
  return {microseconds, checksum_on_device(keys.Current(), size.n)};
}

Outcome time_sort_by_key(Size size) {
  std::vector<std::uint32_t> numbers(size.n);
  std::iota(numbers.begin(), numbers.end(), 0U);
  const Array in(random_numbers<std::uint32_t>(size.n)), positions(numbers);
  const Array<std::uint32_t> a(size.n), b(size.n), c(size.n), d(size.n);
  cub::DoubleBuffer keys(a.data(), b.data()), values(c.data(), d.data());
  const double microseconds = time(
      size, false, [&] { in.copy_to(keys.Current()), positions.copy_to(values.Current()); },
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, static_cast<int>(size.n));
      });
  return {microseconds, checksum_on_device(values.Current(), size.n)};
}

Outcome time_stable_sort(Size size) {
  const Array in(random_numbers<std::uint32_t>(size.n));
  const Array<std::uint32_t> out(size.n);
  const double microseconds = time(
      size, false, [&] { in.copy_to(out.data()); },
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, out.data(), static_cast<int>(size.n), ByHighBits());
      });
  return {microseconds, checksum_on_device(out.data(), size.n)};
}

/// `call` also gets the input, the output and the size. If it `counts`, it writes the output's size to `pinned_count`.
template <class T> Outcome time_with(Size size, bool counts, const auto& call) {
  const Array in(random_numbers<T>(size.n));
  const Array<T> out(size.n);
  const double microseconds = time(
      size, counts, [] {},
      [&](void* scratch, std::size_t& bytes) {
        return call(scratch, bytes, in.data(), out.data(), static_cast<int>(size.n));
      });
  return {microseconds, checksum_on_device(out.data(), counts ? *pinned_count() : size.n)};
}

Outcome time_reduce_by_key(Size size) {
  const Array keys(keys_in_runs(size.n));
  const Array<std::uint32_t> heads(size.n);
  return time_with<std::uint32_t>(size, true, [&](void* scratch, std::size_t& bytes, auto* in, auto* out, int n) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys.data(), heads.data(), in, out, pinned_count(),
                                          cuda::std::plus<>(), n);
  });
}

} // namespace

Outcome run_with_cub(Algorithm algorithm, Size size) {
  switch (algorithm) {
  case Algorithm::sort_integers:
    return time_sort<std::uint32_t>(size);
  case Algorithm::sort_floats:
    return time_sort<float>(size);
  case Algorithm::sort_longs:
    return time_sort<std::uint64_t>(size);
  case Algorithm::sort_by_key:
    return time_sort_by_key(size);
  case Algorithm::sort_by_comparison:
    return time_stable_sort(size);
  case Algorithm::reduce_by_key:
    return time_reduce_by_key(size);
  case Algorithm::copy_if:
    return time_with<std::uint32_t>(size, true, [](void* scratch, std::size_t& bytes, auto* in, auto* out, int n) {
      return cub::DeviceSelect::If(scratch, bytes, in, out, pinned_count(), n, IsOdd());
    });
  case Algorithm::inclusive_scan:
    return time_with<std::uint32_t>(size, false, [](void* scratch, std::size_t& bytes, auto* in, auto* out, int n) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n);
    });
  case Algorithm::exclusive_scan:
    break;
  }
  return time_with<double>(size, false, [](void* scratch, std::size_t& bytes, auto* in, auto* out, int n) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, n);
  });
}

} // namespace algorithms
