// A quick hash of a few words, for the caches that every launch looks into.
#pragma once

#include <bit>
#include <cstdint>

namespace ferry::runtime {

/// The low bits of the result depend on all of the words.
constexpr std::uint64_t hash_of(const auto& words) {
  std::uint64_t hash = 0;
  for (const auto word : words)
    hash = (hash * 1'000'003) + static_cast<std::uint64_t>(word);
  return std::rotl(hash * 0x9e37'79b9'7f4a'7c15, 32);
}

} // namespace ferry::runtime
