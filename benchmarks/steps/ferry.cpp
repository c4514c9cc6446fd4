#define LOOP ferry::offload
#include "steps/programs.hpp"

namespace steps {

Outcome run_with_ferry(Program program, Size size) { return run(program, size); }

double time_lookups(bool brings_all_back) {
  constexpr int lookups = 3'000'000;
  struct Block {
    Vector field = Vector(64), table = Vector(64, 1);
  };
  std::vector<Block> blocks(1000);
  double sum = 0;
  const double microseconds = microseconds_for([&] {
    for (unsigned step = 0, seed = 1; step < 5; ++step) {
      for (Block& block : blocks)
        ferry::offload(block.field.size(), [&](std::size_t i) { block.field[i] += 1; });
      if (brings_all_back)
        asm volatile("" ::: "memory");
      for (int k = 0; k < lookups; ++k) {
        seed = (seed * 1'664'525) + 1'013'904'223;
        sum += blocks[(seed >> 8) % blocks.size()].table[seed >> 26];
      }
    }
  });
  if (sum != 5.0 * lookups || blocks.back().field.back() != 5)
    throw std::runtime_error("the lookups have a wrong result");
  return microseconds;
}

double time_small_buffers(bool beside_a_large_one) {
  const ferry::Buffer<double> large(beside_a_large_one ? 5'000'000 : 1);
  return microseconds_for([] {
    constexpr int count = 15'000;
    std::vector<ferry::Buffer<double>> patches;
    patches.reserve(count);
    for (int k = 0; k < count; ++k)
      patches.emplace_back(8);
    for (ferry::Buffer<double>& patch : patches)
      ferry::offload(patch.size(), [&](std::size_t i) { patch[i] += 1; });
    if (patches.back().to_vector().back() != 1)
      throw std::runtime_error("the small buffers have a wrong result");
  });
}

} // namespace steps
