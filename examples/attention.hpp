// Attention in one kernel. The scores never go to memory: each team takes 128 queries through the keys, and keeps a
// running maximum and total for the softmax of each.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace attention {

using Team = ferry::Team<1, 128>;
inline constexpr std::size_t queries = 128, keys = 64; // What a team takes at a time.

/// Each array is heads by `length` by `Width`. If it `is_causal`, no query sees a later key.
template <std::size_t Width>
[[ferry::kernel]] void attend(Team team, std::size_t length, bool is_causal, std::span<const __bf16> q,
                              std::span<const __bf16> k, std::span<const __bf16> v, std::span<__bf16> out) {
  const std::size_t first_query = team.id(1) * queries;
  const auto at = [&](std::size_t position) { return ((team.id(0) * length) + position) * Width; };
  const float scale = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(Width)); // For exp2.

  const auto own = team.matrix<queries, Width>(&q[at(first_query)], Width, length - first_query);
  auto sums = team.accumulator<float, queries, Width>();
  auto top = sums.per_row(-INFINITY);
  auto total = sums.per_row(0.0F);
  const std::size_t end = is_causal ? std::min(length, first_query + queries) : length;
  for (std::size_t first = 0; first < end; first += keys) {
    const auto some_keys = team.matrix<keys, Width>(&k[at(first)], Width, length - first);
    const auto values = team.matrix<keys, Width>(&v[at(first)], Width, length - first);
    auto scores = team.accumulator<float, queries, keys>();
    scores.add_product(own, some_keys.transposed());
    if (first + keys > (is_causal ? first_query : length))
      scores.for_each([&](std::size_t row, std::size_t column, float& score) {
        if (first + column >= (is_causal ? first_query + row + 1 : length))
          score = -INFINITY;
      });

    const auto new_top =
        scores.reduce_rows([](float a, float b) { return std::fmax(a, b); }).map([&](auto row, float most) {
          return std::fmax(most * scale, top[row]);
        });
    const auto fading = top.map([&](auto row, float old) { return std::exp2(old - new_top[row]); });
    scores.for_each([&](auto row, std::size_t, float& score) { score = std::exp2((score * scale) - new_top[row]); });
    total = scores.reduce_rows().map([&](auto row, float part) { return (total[row] * fading[row]) + part; });
    top = new_top;
    sums.for_each([&](auto row, std::size_t, float& sum) { sum *= fading[row]; });
    sums.add_product(team.matrix<__bf16>(scores), values);
  }

  const auto share = total.map([](auto, float all) { return 1 / all; });
  sums.for_each([&](auto row, std::size_t column, float sum) {
    if (first_query + row < length)
      out[at(first_query + row) + column] = static_cast<__bf16>(sum * share[row]);
  });
}

} // namespace attention
