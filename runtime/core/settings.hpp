// The settings that the runtime reads from environment variables.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace ferry::runtime {

struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, any_gpu, exact };
  Kind kind = Kind::automatic;
  abi::DeviceId id{};
  std::string origin; ///< The setting that made the choice, for messages.
};

/// Parses a value of `FERRY_DEVICE`.
DeviceChoice parse_device_choice(std::string_view value);

struct Settings {
  /// Reads the environment, and fails on a value that it does not know.
  Settings();

  DeviceChoice device;
  bool trace = false;                         ///< FERRY_TRACE=1
  bool blocking = false;                      ///< FERRY_LAUNCH=blocking
  bool overlaps = true;                       ///< FERRY_OVERLAP=on
  bool replays = true;                        ///< FERRY_REPLAY=on
  std::string profile;                        ///< The file for the timeline, if any.
  std::optional<std::uint32_t> schedule_seed; ///< FERRY_SCHEDULE_SEED
  std::uint32_t arena = 0;                    ///< FERRY_ARENA, in bytes.
};

/// Returns a device's short name, such as "cuda:1".
std::string spell(abi::DeviceId id);

} // namespace ferry::runtime
