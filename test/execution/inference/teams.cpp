// Products of tiles, warps, reductions along a dimension, and tiles that members write.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t %{and-gfx1100} && %run %t
#include "../../../examples/attention.hpp"
#include "check.hpp"

#include <numeric>

namespace {

int scattered(std::size_t k) { return static_cast<int>(k * 7919 % 1013); }

void attention_matches_the_host(std::size_t length, bool is_causal) {
  constexpr std::size_t width = 32;
  std::vector<__bf16> x(3 * length * width);
  for (std::size_t k = 0; k < x.size(); ++k)
    x[k] = static_cast<__bf16>(static_cast<float>(scattered(k) - 500) / 400);
  const auto part = [&](std::size_t which) {
    return std::span<const __bf16>(x).subspan(which * length * width, length * width);
  };
  std::vector<__bf16> out(length * width);
  ferry::offload<attention::attend<width>>(attention::Team::covering(1, length), length, is_causal, part(0), part(1),
                                           part(2), out);
  for (std::size_t i = 0; i < length; ++i) {
    std::array<double, width> sums{};
    double total = 0;
    for (std::size_t j = 0; j < (is_causal ? i + 1 : length); ++j) {
      double score = 0;
      for (std::size_t c = 0; c < width; ++c)
        score += static_cast<double>(part(0)[(i * width) + c]) * static_cast<double>(part(1)[(j * width) + c]);
      const double weight = std::exp(score / std::sqrt(width));
      total += weight;
      for (std::size_t c = 0; c < width; ++c)
        sums[c] += weight * static_cast<double>(part(2)[(j * width) + c]);
    }
    for (std::size_t c = 0; c < width; ++c)
      REQUIRE(close_to(static_cast<double>(out[(i * width) + c]), sums[c] / total, 0.01));
  }
}

/// One operand starts at an odd address and has ragged edges, and the other is computed.
void products_of_bytes() {
  using Team = ferry::Team<2, 128>;
  constexpr std::size_t rows = 100, depth = 45, pitch = 47; // NOLINT(readability-isolate-declaration)
  std::vector<signed char> a(1 + ((rows - 1) * pitch) + depth);
  for (std::size_t k = 0; k < a.size(); ++k)
    a[k] = static_cast<signed char>(scattered(k));
  const auto b = [](std::size_t column, std::size_t k) { return static_cast<signed char>((column * 31) + (k * 7)); };
  std::vector<int> cells(std::size_t{128} * 16);
  std::vector<int> largest(128);
  const auto multiply = [&](Team team, std::size_t first) {
    const auto left = team.matrix<128, 64>(&a[first], pitch, rows, depth);
    const auto right = team.matrix<16, 64>(b);
    auto sums = team.accumulator<int, 128, 16>();
    sums.add_product(left, right.transposed());
    sums.for_each(
        [&](std::size_t row, std::size_t column, int sum) { cells[(row * 16) + column] = sum + left(row, 1); });
    sums.reduce_rows([](int x, int y) { return std::max(x, y); }).for_each([&](std::size_t row, int most) {
      largest[row] = most;
    });
  };
  ferry::offload(ferry::Shape{1, 1}, multiply, 1);
  for (std::size_t row = 0; row < 128; ++row) {
    int most = INT32_MIN;
    for (std::size_t column = 0; column < 16; ++column) {
      int sum = 0;
      for (std::size_t k = 0; k < depth && row < rows; ++k)
        sum += a[1 + (row * pitch) + k] * b(column, k);
      REQUIRE(cells[(row * 16) + column] == sum + (row < rows ? a[2 + (row * pitch)] : 0));
      most = std::max(most, sum);
    }
    REQUIRE(largest[row] == most);
  }
  require_error({"out of bounds", "'a'"}, [&] { ferry::offload(ferry::Shape{1, 1}, multiply, 2); });
}

/// The proof must see that the cells differ although the pitch has nothing in common with the tiles.
void ragged_tiles_have_no_race(std::size_t rows, std::size_t columns) {
  std::vector<int> cells(rows * columns);
  ferry::offload(ferry::Shape{(rows + 63) / 64, (columns + 47) / 48}, [&](ferry::Team<1, 128> team) {
    team.accumulator<int, 64, 48>().for_each([&](std::size_t row, std::size_t column, int zero) {
      row += team.id(0) * 64;
      column += team.id(1) * 48;
      if (row < rows && column < columns)
        cells[(row * columns) + column] = static_cast<int>((row * columns) + column) + zero;
    });
  });
  REQUIRE(cells == counting<int>(rows * columns));
}

/// Each warp has a row of its own length, and the last has none.
void warps_go_their_own_ways() {
  const std::vector<int> starts = {0, 5, 5, 105};
  std::vector<int> at = counting<int>(105);
  const std::vector<long> x = counting<long>(105);
  std::vector<long> sums(3);
  std::vector<int> odd(3);
  std::vector<long> turned(96);
  const auto add_rows = [&](ferry::Team<4, 32> team) {
    const ferry::Warp warp = team.warp();
    const std::size_t row = team.index(0);
    if (row >= 3)
      return;
    long sum = 0;
    int votes = 0;
    for (int first = starts[row]; first < starts[row + 1]; first += 32) {
      const int k = first + static_cast<int>(warp.lane());
      const long own = k < starts[row + 1] ? x[at[k]] : 0;
      sum += warp.reduce(own);
      votes += __builtin_popcount(warp.ballot(own % 2 == 1));
    }
    turned[team.rank()] = warp.shuffle(static_cast<long>(team.rank()) << 32, warp.lane() + 1);
    if (warp.lane() == 7)
      sums[warp.id() + (team.id(0) * 4)] = sum, odd[row] = votes;
  };
  ferry::offload(ferry::Shape{1, 1}, add_rows);
  REQUIRE(sums == std::vector<long>{10, 0, 5450} && odd == std::vector{2, 0, 50});
  for (std::size_t k = 0; k < turned.size(); ++k)
    REQUIRE(turned[k] >> 32 == static_cast<long>((k / 32 * 32) + ((k + 1) % 32)));
  at[40] = 1000;
  require_error({"subscript 1000"}, [&] { ferry::offload(ferry::Shape{1, 1}, add_rows); });
}

/// Writing digits one after another depends on their order.
struct Digits {
  std::uint64_t number, scale;
  Digits operator+(const Digits& later) const { return {(number * later.scale) + later.number, scale * later.scale}; }
};

template <std::size_t Rows, std::size_t Columns> void reductions_along_dimensions() {
  std::vector<std::uint64_t> down(Rows * Columns);
  std::vector<std::uint64_t> across(Rows * Columns);
  ferry::offload(ferry::Shape{1, 1}, [&](ferry::Team<Rows, Columns> team) {
    const std::size_t own = (team.index(0) * Columns) + team.index(1);
    down[own] = team.template reduce_along<0>(Digits{own, 3}).number;
    across[own] = team.template reduce_along<1>(Digits{own, 3}).number;
  });
  for (std::size_t k = 0; k < Rows * Columns; ++k) {
    std::array<std::uint64_t, 2> wanted{};
    for (std::size_t row = 0; row < Rows; ++row)
      wanted[0] = (3 * wanted[0]) + (row * Columns) + (k % Columns);
    for (std::size_t column = 0; column < Columns; ++column)
      wanted[1] = (3 * wanted[1]) + (k / Columns * Columns) + column;
    REQUIRE(down[k] == wanted[0] && across[k] == wanted[1]);
  }
}

/// A bitonic sort, and then steps between two buffers whose number only the launch knows. The tile has over 48 KiB.
void members_write_tiles() {
  constexpr std::size_t size = 64;
  std::vector<int> x(2 * size);
  for (std::size_t k = 0; k < x.size(); ++k)
    x[k] = scattered(k);
  std::vector<int> wanted = x;
  const int steps = at_run_time(5);
  ferry::offload(2, [&](ferry::Team<size> team) {
    const auto tile = team.tile<int, 2, 7000>(-1);
    const std::size_t me = team.rank();
    tile(0, me) = x[team.index()];
    team.barrier();
    for (std::size_t run = 2; run <= size; run *= 2)
      for (std::size_t distance = run / 2; distance > 0; distance /= 2) {
        if (const std::size_t other = me ^ distance; other > me && (tile(0, me) > tile(0, other)) == ((me & run) == 0))
          std::swap(tile(0, me), tile(0, other));
        team.barrier();
      }
    for (int step = 0; step < steps; ++step) {
      tile((step + 1) % 2, me) = tile(step % 2, me + 1);
      team.barrier();
    }
    x[team.index()] = tile(steps % 2, me);
  });
  for (const auto first : {wanted.begin(), wanted.begin() + size}) {
    std::sort(first, first + size);
    std::fill(std::copy(first + steps, first + size, first), first + size, -1);
  }
  REQUIRE(x == wanted);
}

} // namespace

int main() {
  attention_matches_the_host(150, true);
  attention_matches_the_host(70, false);
  products_of_bytes();
  ragged_tiles_have_no_race(391, 257);
  warps_go_their_own_ways();
  reductions_along_dimensions<8, 8>();
  reductions_along_dimensions<3, 96>();
  reductions_along_dimensions<5, 6>();
  members_write_tiles();
}
