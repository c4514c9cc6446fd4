#include "loops/problems.hpp"

#include "loops/threads.hpp"

#include <array>
#include <cstdint>
#include <utility>

namespace loops {
namespace {

using std::size_t;

/// Depends only on its arguments, so that threads can share the work.
std::uint32_t noise(std::uint64_t stream, std::uint64_t i) {
  std::uint64_t bits = ((stream << 40) + i + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  return ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) >> 32;
}

/// From -1 to 1. With a mean of zero, one missing term shows even in a long sum.
double uniform(std::uint64_t stream, std::uint64_t i) { return (noise(stream, i) * 0x1p-31) - 1; }

template <class T> void fill(std::vector<T>& array, size_t length, const auto& value_at) {
  array.resize(length);
  in_parallel(length, [&](size_t i) { array[i] = value_at(i); });
}

/// The rows' lengths vary by half either way. Their columns rise through a band around the diagonal, as a mesh's do.
void fill_pattern(int rows, int usual_length, Inputs& in) {
  in.starts.assign(rows + 1, 0);
  const int spread = usual_length / 2;
  for (int row = 0; row < rows; ++row)
    in.starts[row + 1] = in.starts[row] + usual_length - spread + (noise(0, row) % ((2 * spread) + 1));
  in.indices.resize(in.starts.back());
  const int band = std::min(rows, 1024);
  in_parallel(rows, [&](int row) {
    const int first = std::clamp(row - (band / 2), 0, rows - band);
    const int step = band / (in.starts[row + 1] - in.starts[row]);
    for (int at = in.starts[row]; at < in.starts[row + 1]; ++at)
      in.indices[at] = first + ((at - in.starts[row]) * step) + (noise(1, at) % step);
  });
}

/// Of the arrays of random numbers, and of the results.
struct Lengths {
  size_t a{}, b{}, c{}, u{}, v{}, bodies{}, bins{}, floats{}, doubles{}, ints{};
};

Lengths lengths_for(Loop loop, size_t m, size_t n, size_t k, size_t entries) {
  using enum Loop;
  switch (loop) { // clang-format off
  case row_sum:            return {.a = m * n, .floats = m};
  case softmax:
  case stencil_xy:         return {.a = m * n, .floats = m * n};
  case layer_norm:         return {.a = m * n, .b = n, .c = n, .floats = m * n};
  case argmax:             return {.a = m * n, .ints = m};
  case column_sum:         return {.a = m * n, .floats = n};
  case matvec:             return {.a = m * n, .b = n, .floats = m};
  case spmv:               return {.u = entries, .v = m, .doubles = m};
  case product:
  case product_nt:
  case min_plus:
  case distances:          return {.a = m * k, .b = k * n, .floats = m * n};
  case dense_layer:        return {.a = m * k, .b = k * n, .c = n, .floats = m * n};
  case n_body:             return {.bodies = n, .floats = 3 * m};
  case jacobi_2d:          return {.u = m * n, .doubles = m * n};
  case stencil_3d:         return {.a = m * n * k, .floats = m * n * k};
  case atomic_histogram:
  case histogram:          return {.bins = m, .ints = n};
  case weighted_histogram: return {.a = m, .bins = m, .floats = n};
  } // clang-format on
  return {};
}

} // namespace

std::span<const Problem> problems() {
  using enum Loop;
  using enum Reference;
  constexpr int mega = 1 << 20;
  constexpr Size cube{4096, 4096, 4096};
  // The loops that memory limits have 190 to 270 MB of data, which is several times what a GPU's cache holds.
  // clang-format off
  static constexpr auto all = std::to_array<Problem>({
      {"row_sum",            row_sum,            threaded, {8192, 8192},     {4 * mega, 16},       {131, 1031}},
      {"softmax",            softmax,            threaded, {5120, 5120},     {262144, 128},        {131, 123}},
      {"layer_norm",         layer_norm,         threaded, {5120, 5120},     {32768, 768},         {131, 301}},
      {"argmax",             argmax,             threaded, {8192, 8192},     {64, mega},           {37, 9001}},
      {"column_sum",         column_sum,         threaded, {8192, 8192},     {mega, 48},           {3001, 139}},
      {"matvec",             matvec,             threaded, {8192, 8192},     {mega, 64},           {301, 203}},
      {"spmv",               spmv,               threaded, {600000, 32},     {3000000, 4},         {3001, 11}},
      {"product",            product,            sampled,  cube,             {256, 256, 65536},    {131, 203, 73}},
      {"product_nt",         product_nt,         sampled,  cube,             {16384, 64, 4096},    {131, 203, 73}},
      {"dense_layer",        dense_layer,        sampled,  cube,             {65536, 256, 128},    {131, 203, 73}},
      {"min_plus",           min_plus,           sampled,  cube,             {128, 32768, 1024},   {131, 203, 73}},
      {"distances",          distances,          sampled,  cube,             {16384, 4096, 16},    {131, 203, 73}},
      {"n_body",             n_body,             sampled,  {65536, 65536},   {1024, mega},         {301, 1031}},
      {"jacobi_2d",          jacobi_2d,          threaded, {4096, 4096},     {128, 131072},        {131, 203}},
      {"stencil_3d",         stencil_3d,         threaded, {320, 320, 320},  {8192, 64, 64},       {19, 37, 45}},
      {"stencil_xy",         stencil_xy,         threaded, {5760, 5760},     {524288, 64},         {131, 203}},
      {"atomic_histogram",   atomic_histogram,   serial,   {48 * mega, 256}, {48 * mega, 256, 92}, {70001, 255, 49}},
      {"histogram",          histogram,          serial,   {48 * mega, 4096}, {48 * mega, 12},     {70001, 11}},
      {"weighted_histogram", weighted_histogram, serial,   {32 * mega, 256}, {32 * mega, 8},       {70001, 19}},
  }); // clang-format on
  return all;
}

void generate(Loop loop, Size size, Inputs& in, Outputs& out) {
  in.size = size;
  in.starts.clear();
  if (loop == Loop::spmv)
    fill_pattern(size.m, size.n, in);
  const Lengths lengths = lengths_for(loop, size.m, size.n, size.k, in.indices.size());
  if (loop != Loop::spmv)
    fill(in.indices, lengths.bins, [size](size_t i) {
      return std::cmp_less(noise(0, i) % 100, size.k) ? size.n / 3 : static_cast<int>(noise(1, i) % size.n);
    });
  fill(in.a, lengths.a, [](size_t i) { return uniform(2, i); });
  fill(in.b, lengths.b, [](size_t i) { return uniform(3, i); });
  fill(in.c, lengths.c, [](size_t i) { return uniform(4, i); });
  fill(in.u, lengths.u, [](size_t i) { return uniform(5, i); });
  fill(in.v, lengths.v, [](size_t i) { return uniform(6, i); });
  fill(in.bodies, lengths.bodies,
       [](size_t i) { return Body(uniform(7, i), uniform(8, i), uniform(9, i), 1 + uniform(10, i)); });
  out.floats.resize(lengths.floats);
  out.doubles.resize(lengths.doubles);
  out.ints.resize(lengths.ints);
}

} // namespace loops
