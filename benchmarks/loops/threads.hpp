// Spreads the host's work over its cores, since it would otherwise take longer than what is timed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>
#include <vector>

namespace loops {

/// Calls `work(begin, end)` for pieces that make up the numbers below `count`.
void in_pieces(std::size_t count, const auto& work) {
  const std::size_t pieces = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  std::vector<std::jthread> threads;
  threads.reserve(pieces);
  for (std::size_t piece = 0; piece < pieces; ++piece)
    threads.emplace_back(work, count * piece / pieces, count * (piece + 1) / pieces);
}

void in_parallel(std::size_t count, const auto& body) {
  in_pieces(count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      body(i);
  });
}

} // namespace loops
