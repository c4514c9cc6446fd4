#include "devices/proofs.hpp"

namespace ferry::runtime {

Proof& Proofs::find(std::span<const std::int64_t> facts) {
  constexpr std::size_t most = 32;
  std::uint64_t hash = 0;
  for (const std::int64_t fact : facts)
    hash = (3 * hash) + static_cast<std::uint64_t>(fact);
  std::size_t oldest = 0;
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    if (keys_[k].hash == hash && std::ranges::equal(proofs_[k].facts, facts)) {
      keys_[k].last_use = ++uses_;
      return proofs_[k];
    }
    oldest = keys_[k].last_use < keys_[oldest].last_use ? k : oldest;
  }
  if (keys_.size() < most) {
    oldest = keys_.size();
    keys_.emplace_back();
    proofs_.emplace_back();
  }
  keys_[oldest] = {.hash = hash, .last_use = ++uses_};
  proofs_[oldest].facts.clear();
  return proofs_[oldest];
}

} // namespace ferry::runtime
