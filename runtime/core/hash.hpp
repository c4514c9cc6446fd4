// A quick hash of a few words, for the caches that every launch looks into.
#pragma once

#include <bit>
#include <cstdint>

namespace ferry::runtime {

/// The low bits of the result depend on all of the words.
constexpr std::uint64_t hash_of(const auto& words) {
  constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t hash = 0;
  for (const auto word : words) // No product waits for another.
    hash = std::rotl(hash, 23) + (static_cast<std::uint64_t>(word) * odd);
  return std::rotl(hash * odd, 32);
}

} // namespace ferry::runtime
