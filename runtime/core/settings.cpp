#include "core/settings.hpp"

#include "core/failure.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

namespace ferry::runtime {
namespace {

/// In the order of `abi::Family`.
constexpr std::array<std::string_view, 4> family_names = {"cpu", "cuda", "amd", "opencl"};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_on(const char* name, std::string_view off, std::string_view on) {
  const std::string value = variable(name);
  if (!value.empty() && value != off && value != on)
    fail(name, "=", value, " is not understood: it takes '", off, "' or '", on, "'");
  return value == on;
}

std::optional<std::uint32_t> number_in(const char* name) {
  const std::string value = variable(name);
  if (value.empty())
    return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc() || end != value.data() + value.size())
    fail(name, "=", value, " is not understood: it takes a number from 0 to ", UINT32_MAX);
  return number;
}

} // namespace

std::string spell(abi::DeviceId id) {
  return text(family_names.at(static_cast<std::size_t>(id.family)), ":", id.ordinal);
}

DeviceChoice parse_device_choice(std::string_view value) {
  if (value.empty())
    return {};
  const std::string origin = text("FERRY_DEVICE=", value);
  if (value == "gpu")
    return {.kind = DeviceChoice::Kind::any_gpu, .origin = origin};

  const std::size_t colon = value.find(':');
  const auto* family = std::ranges::find(family_names, value.substr(0, colon));
  const std::string_view digits = colon == std::string_view::npos ? "0" : value.substr(colon + 1);
  std::int32_t ordinal = -1;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), ordinal);
  if (family == family_names.end() || parsed.ptr != digits.end() || ordinal < 0)
    fail(origin,
         " is not understood: it takes 'cpu', 'gpu', or a device such as 'cuda:1', 'amd:0', 'opencl:0' or 'cpu:2'");
  return {.kind = DeviceChoice::Kind::exact,
          .id = {.family = static_cast<abi::Family>(family - family_names.begin()), .ordinal = ordinal},
          .origin = origin};
}

Settings::Settings()
    : device(parse_device_choice(variable("FERRY_DEVICE"))), trace(is_on("FERRY_TRACE", "0", "1")),
      blocking(is_on("FERRY_LAUNCH", "queued", "blocking")), overlaps(!is_on("FERRY_OVERLAP", "on", "off")),
      replays(!is_on("FERRY_REPLAY", "on", "off")), profile(variable("FERRY_PROFILE")),
      schedule_seed(number_in("FERRY_SCHEDULE_SEED")), arena(number_in("FERRY_ARENA").value_or(128 << 10)) {
  const std::string policy = variable("OMP_TARGET_OFFLOAD");
  if (strcasecmp(policy.c_str(), "disabled") == 0)
    fail("OMP_TARGET_OFFLOAD=disabled turns off every device, the CPU's too: use FERRY_DEVICE=cpu instead");
  if (device.kind == DeviceChoice::Kind::automatic && strcasecmp(policy.c_str(), "mandatory") == 0)
    device = {.kind = DeviceChoice::Kind::any_gpu, .origin = "OMP_TARGET_OFFLOAD=mandatory"};
}

} // namespace ferry::runtime
