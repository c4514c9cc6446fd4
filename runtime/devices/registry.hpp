// Finds the devices, and chooses the current one. GPUs are looked for only when something asks for them.
#pragma once

#include "devices/device.hpp"

#include <atomic>
#include <deque>
#include <optional>

namespace ferry::runtime {

inline constexpr std::size_t family_count = static_cast<std::size_t>(last_enumerator(abi::Family{})) + 1;

class Registry {
public:
  /// Returns the device, or the current one if `id` is null. Fails if there is no such device.
  Device& get(const abi::DeviceId* id);
  /// Returns the devices that the program has code for, GPUs first.
  std::vector<abi::DeviceId> usable();
  /// Waits for every device, and fails with the first fault.
  void finish_all();

private:
  struct FamilyDevices {
    std::deque<Device> devices;
    std::vector<std::string> obstacles;
  };

  FamilyDevices& family(abi::Family which);
  Device& find(abi::DeviceId id, const std::string& asker);
  Device& choose();
  void wind_down(abi::Family which);

  std::mutex mutex_;
  std::array<std::optional<FamilyDevices>, family_count> families_;
  std::atomic<Device*> current_ = nullptr;
};

} // namespace ferry::runtime
