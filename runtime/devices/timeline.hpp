// Puts one device's kernels, copies and waits on the timeline of FERRY_PROFILE. Without that, it does nothing.
#pragma once

#include "core/traffic.hpp"
#include "devices/bound_kernels.hpp"

namespace ferry::runtime {

/// A kernel is timed by the backend's marks before and after it, which can be read only after a wait.
class Timeline {
public:
  Timeline(Backend& backend, abi::DeviceId device, const std::string& device_name)
      : backend_(backend), device_(device), device_name_(device_name) {}

  /// Fails if the profile's file cannot be written.
  void start() { profile_ = Profile::active(); }

  [[nodiscard]] bool is_on() const { return profile_ != nullptr; }
  /// Reads the clock only if the time will be used.
  [[nodiscard]] Clock::time_point now() const { return is_on() ? Clock::now() : Clock::time_point(); }

  /// Notes a kernel that is about to be launched between two marks.
  void expect(const BoundKernel& kernel) {
    if (is_on())
      unrecorded_.push_back(&kernel);
  }
  /// How many such kernels have not been recorded yet.
  [[nodiscard]] std::size_t unrecorded() const { return unrecorded_.size(); }
  /// Records a wait that has just ended, and the kernels that it waited for.
  void record_wait(Clock::time_point start);

  /// Records a copy that has just ended. Any thread may call this.
  void record_copy(Direction direction, std::size_t bytes, Label label, Clock::time_point start) const;

private:
  Backend& backend_;
  abi::DeviceId device_;
  const std::string& device_name_;
  Profile* profile_ = nullptr;
  std::vector<const BoundKernel*> unrecorded_;
};

} // namespace ferry::runtime
