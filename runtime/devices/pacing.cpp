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
  // After this long, a launch that was held has had to wait for the reminder.
  constexpr std::chrono::microseconds late(100);
  constexpr int most_haste = 4;
  if (const LoadedKernel* kernel = std::exchange(latest_, nullptr); kernel != nullptr && now - latest_time_ < soon)
    kernel->haste = std::min(kernel->haste + 1, most_haste);
  else if (kernel != nullptr)
    kernel->haste = std::max(kernel->haste - (now - latest_time_ < late ? 1 : most_haste - 1), 0);
  latest_time_ = now;
}

bool Pacing::expects_another(const KernelLaunch& request, Clock::time_point now) {
  note_call(now);
  latest_ = &request.kernel;
  return request.kernel.haste > 0;
}

void Pacing::note_batch(Clock::time_point now) {
  least_length_ = std::min(3 * least_length_, full_length);
  latest_time_ = now;
}

} // namespace ferry::runtime
