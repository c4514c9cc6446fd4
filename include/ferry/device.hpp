#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/error.hpp>

#include <string>
#include <vector>

namespace ferry {

/// A GPU, or a CPU device, which has memory of its own and uses all cores.
class Device {
public:
  /// The GPUs that the program has code for, then the CPU devices.
  static std::vector<Device> all() {
    std::vector<abi::DeviceId> ids;
    std::size_t count = 0;
    do {
      ids.resize(count);
      detail::check(abi::ferry_v1_list_devices(ids.data(), &count));
    } while (count != ids.size());
    std::vector<Device> devices;
    devices.reserve(count);
    for (const abi::DeviceId id : ids)
      devices.push_back(Device(id));
    return devices;
  }

  /// Where launches go unless they name a device: what `FERRY_DEVICE` says, else the first of `all()`.
  static Device current() {
    abi::DeviceId id{};
    detail::check(abi::ferry_v1_current_device(&id));
    return Device(id);
  }

  static Device cpu(int ordinal = 0) {
    const Device device({.family = abi::Family::cpu, .ordinal = ordinal});
    static_cast<void>(device.name()); // Throws if there is no such device.
    return device;
  }

  /// Such as "cuda:0 (NVIDIA H100 80GB HBM3)" or "cpu:1".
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
  explicit Device(abi::DeviceId id) : id_(id) {}

  abi::DeviceId id_;
};

/// Waits for every launch so far, on all devices, and throws a fault that is still unreported.
inline void wait() { detail::check(abi::ferry_v1_wait()); }

} // namespace ferry
