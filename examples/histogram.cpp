// A histogram of bytes. Each team first counts in its own shared memory, so that only a few atomic updates go to the
// array that all teams share.
#include <ferry/ferry.hpp>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <span>
#include <vector>

constexpr std::size_t bins = 256;
constexpr std::size_t bytes_per_team = 64 * bins;
using Team = ferry::Team<bins>;

[[ferry::kernel]] void count(Team team, std::span<const std::uint8_t> bytes, std::span<unsigned> histogram) {
  const auto counters = team.counters<unsigned, bins>();
  const std::size_t end = std::min(bytes.size(), (team.id() + 1) * bytes_per_team);
  for (std::size_t at = (team.id() * bytes_per_team) + team.rank(); at < end; at += Team::size)
    counters.add(bytes[at]);
  std::atomic_ref(histogram[team.rank()]).fetch_add(team.totals(counters)[team.rank()], std::memory_order_relaxed);
}

int main() {
  std::vector<std::uint8_t> bytes(1'000'000);
  std::vector<unsigned> wanted(bins);
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    bytes[k] = static_cast<std::uint8_t>(k * k / 7);
    ++wanted[bytes[k]];
  }
  std::vector<unsigned> histogram(bins);
  ferry::offload<count>((bytes.size() + bytes_per_team - 1) / bytes_per_team, bytes, histogram);

  std::printf("histogram on %s: %s\n", ferry::Device::current().name().c_str(),
              histogram == wanted ? "correct" : "WRONG");
  return histogram == wanted ? 0 : 1;
}
