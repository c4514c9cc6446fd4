// Decides which launches are held back, and where one batch of them ends and the next begins.
#pragma once

#include "devices/batch.hpp"

namespace ferry::runtime {

class Pacing {
public:
  /// Whether the batch should go before the launch joins it. A loop's batches end where it repeats itself, so that the
  /// same few come again and again.
  [[nodiscard]] bool ends_before(Batch& batch, const KernelLaunch& next) const;
  /// Whether the device takes so long over the launch that a batch could only delay it.
  static bool is_large(const KernelLaunch& request) {
    return request.geometry.blocks() * request.geometry.threads() >= std::uint64_t{1} << 20;
  }
  /// Notes a launch, and returns whether the latest of its kernel were mostly soon followed by another call.
  bool expects_another(const KernelLaunch& request, Clock::time_point now);

  /// Notes a call other than a launch, for which no launch stays held.
  void note_call(Clock::time_point now);
  /// Call these when a batch has gone to the backend, and when the device has finished all its work.
  void note_batch(Clock::time_point now);
  void note_idle() { least_length_ = first_length; }

private:
  /// An idle device should soon have something to do, so batches start short after a wait.
  static constexpr std::size_t first_length = 4, full_length = 32;
  std::size_t least_length_ = first_length;
  const LoadedKernel* latest_ = nullptr;
  Clock::time_point latest_time_;
};

} // namespace ferry::runtime
