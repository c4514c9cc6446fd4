#include "devices/pacing.hpp"

namespace ferry::runtime {

bool Pacing::ends_before(Batch& batch, const KernelLaunch& next) const {
  if (batch.size() < least_length_)
    return false;
  const KernelLaunch first = batch[0];
  return batch.size() >= 3 * least_length_ ||
         (&first.kernel == &next.kernel &&
          (batch.size() >= 2 * least_length_ || std::ranges::equal(first.block, next.block)));
}

void Pacing::note_call(Clock::time_point now) {
  // Twice what a launch costs the host by itself. At a slower pace, there is little to gain.
  constexpr std::chrono::microseconds soon(8);
  if (latest_ != nullptr)
    std::exchange(latest_, nullptr)->is_followed_soon = now - latest_time_ < soon;
  latest_time_ = now;
}

bool Pacing::would_hold(const KernelLaunch& request, Clock::time_point now) {
  // A GPU takes longer over this many threads than the host takes to launch them.
  constexpr std::uint64_t many_threads = std::uint64_t{1} << 20;
  note_call(now);
  latest_ = &request.kernel;
  return request.kernel.is_followed_soon && request.geometry.blocks() * request.geometry.threads() < many_threads;
}

void Pacing::note_batch(Clock::time_point now) {
  least_length_ = std::min(3 * least_length_, full_length);
  latest_time_ = now;
}

} // namespace ferry::runtime
