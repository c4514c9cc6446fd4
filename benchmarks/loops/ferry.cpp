// The plain loops with Ferry.
#include "loops/sides.hpp"

#include <ferry/ferry.hpp>

using ferry::offload;

#include "loops/plain.hpp"

void loops::with_ferry(Loop loop, const Inputs& in, Outputs& out, const std::function<void(const Repeat&)>& use) {
  const auto staged_in = ferry::preload(in);
  const auto staged_out = ferry::preload_mut(out);
  use([&](int repetitions) {
    for (int repetition = 0; repetition < repetitions; ++repetition)
      run(loop, in, out);
    ferry::wait();
  });
}
