#include "gpu/waits.hpp"

#include "gpu/violation.hpp"

namespace emulator {

void Waits::issue(Path path, const RegisterSet& results) {
  const u64 number = ++issued_.at(static_cast<unsigned>(path));
  if (results.none())
    return;
  if ((pending_ & results).any())
    for (const Load& load : loads_)
      if ((load.path != path || path == Path::scalar) && (*load.results & results).any())
        refuse(*load.results & results);
  loads_.push_back({.path = path, .number = number, .results = &results});
  pending_ |= results;
}

void Waits::wait(u64 vmcnt, u64 lgkmcnt) {
  pending_.reset();
  std::erase_if(loads_, [&](const Load& load) {
    const u64 later = issued_.at(static_cast<unsigned>(load.path)) - load.number;
    const u64 allowed = load.path == Path::vector ? vmcnt : lgkmcnt;
    const bool has_finished = load.path == Path::scalar ? allowed == 0 : later >= allowed;
    if (!has_finished)
      pending_ |= *load.results;
    return has_finished;
  });
}

void Waits::refuse(const RegisterSet& early) {
  unsigned number = 0;
  while (!early.test(number))
    ++number;
  const unsigned file = (number >= reg::first_vector ? 1 : 0) + (number >= reg::first_accumulator ? 1 : 0);
  throw Violation("sva"[file], number - reg::files.at(file), " is used before the wait that its load needs");
}

} // namespace emulator
