// Listing and choosing devices, and waiting for them.
#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/error.hpp>

#include <string>
#include <vector>

namespace ferry {

/// Names a GPU or a CPU device. A CPU device runs kernels on all of the host's cores, in memory of its own.
class Device {
public:
  /// Takes what `id` has returned.
  explicit Device(abi::DeviceId id) : id_(id) {}

  /// Lists the devices that the program has code for, with the GPUs first.
  // As a template, this costs compile time only in the files that call it.
  template <class Self = Device, class Id = abi::DeviceId> static std::vector<Self> all() {
    std::vector<Id> ids;
    std::size_t count = 0;
    do {
      ids.resize(count);
      detail::check(abi::ferry_v1_list_devices(ids.data(), &count));
    } while (count != ids.size());
    return std::vector<Self>(ids.begin(), ids.end());
  }

  /// Returns the device that launches use unless they name one. That is the one that `FERRY_DEVICE` chooses, or else
  /// the first that can run all of the program's kernels.
  static Device current() {
    abi::DeviceId id{};
    detail::check(abi::ferry_v1_current_device(&id));
    return Device(id);
  }

  /// Returns one of the CPU devices, which are numbered from 0 to 3.
  static Device cpu(int ordinal = 0) {
    const Device device({.family = abi::Family::cpu, .ordinal = ordinal});
    static_cast<void>(device.name()); // Throws if there is no such device.
    return device;
  }

  /// Returns a name such as "cuda:0 (NVIDIA H100 80GB HBM3)" or "cpu:1".
  [[nodiscard]] std::string name() const {
    const char* text = nullptr;
    detail::check(abi::ferry_v1_device_name(&id_, &text));
    return text;
  }

  [[nodiscard]] bool is_gpu() const { return id_.family != abi::Family::cpu; }
  [[nodiscard]] const abi::DeviceId& id() const { return id_; }

  friend bool operator==(const Device& a, const Device& b) {
    return a.id_.family == b.id_.family && a.id_.ordinal == b.id_.ordinal;
  }

private:
  abi::DeviceId id_;
};

/// Waits for every launch so far, on all devices. Throws if a kernel that this thread launched has a fault that is not
/// yet reported.
inline void wait() { detail::check(abi::ferry_v1_wait()); }

} // namespace ferry
