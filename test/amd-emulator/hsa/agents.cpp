#include "hsa/agents.hpp"

#include "gpu/violation.hpp"

#include "llvm/ADT/StringExtras.h"

#include <optional>
#include <span>

namespace emulator {
namespace {

std::optional<std::vector<std::string>> list_in(const char* variable, const char* separator) {
  const char* value = std::getenv(variable);
  if (value == nullptr)
    return std::nullopt;
  llvm::SmallVector<llvm::StringRef> entries;
  llvm::SplitString(value, entries, separator);
  return std::vector<std::string>(entries.begin(), entries.end());
}

std::uint64_t number_in(const char* variable, std::uint64_t otherwise) {
  const char* value = std::getenv(variable);
  if (value != nullptr && !llvm::to_integer(value, otherwise))
    stop(variable, " must be a number");
  return otherwise;
}

void add_gpu(std::deque<Agent>& agents, std::string architecture, std::size_t serial) {
  if (const auto version = list_in("HSA_OVERRIDE_GFX_VERSION", "."); version && version->size() == 3)
    architecture = text("gfx", version->at(0), std::hex, std::stoi(version->at(1)), std::stoi(version->at(2)));
  Agent& gpu = agents.emplace_back(std::move(architecture), serial);
  gpu.next_seed = number_in("AMD_EMULATOR_SEED", 1) << 20;
  gpu.pools.emplace_back(gpu, HSA_AMD_SEGMENT_GLOBAL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
                         std::uint64_t{64} << 30);
  gpu.pools.emplace_back(gpu, HSA_AMD_SEGMENT_GROUP, 0, 64 << 10);
}

std::deque<Agent>& agents() {
  static std::deque<Agent> all = [] {
    std::deque<Agent> made(1);
    constexpr std::uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    for (const std::uint32_t flags : {fine, fine | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT})
      made.front().pools.emplace_back(made.front(), HSA_AMD_SEGMENT_GLOBAL, flags, std::uint64_t{16} << 30);

    const auto fitted = list_in("AMD_EMULATOR_GPUS", ",").value_or(std::vector<std::string>{"gfx90a"});
    const auto visible = list_in("ROCR_VISIBLE_DEVICES", ",");
    for (std::size_t k = 0; k < (visible ? visible->size() : fitted.size()); ++k) {
      std::size_t serial = k;
      if (visible && (!llvm::to_integer((*visible)[k], serial) || serial >= fitted.size()))
        break;
      add_gpu(made, fitted[serial], serial);
    }
    return made;
  }();
  return all;
}

hsa_status_t answer_text(void* to, const std::string& value) {
  std::memcpy(to, value.c_str(), value.size() + 1);
  return HSA_STATUS_SUCCESS;
}

} // namespace
} // namespace emulator

using namespace emulator;

hsa_status_t hsa_shut_down() { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t, void*) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t status, const char** status_string) {
  switch (status) {
  case HSA_STATUS_ERROR_OUT_OF_RESOURCES:
    return answer<const char*>(static_cast<void*>(status_string), "HSA_STATUS_ERROR_OUT_OF_RESOURCES");
  case HSA_STATUS_ERROR_INVALID_CODE_OBJECT:
    return answer<const char*>(static_cast<void*>(status_string), "HSA_STATUS_ERROR_INVALID_CODE_OBJECT");
  default:
    return answer<const char*>(static_cast<void*>(status_string), "HSA_STATUS_ERROR");
  }
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* value) {
  if (attribute == HSA_SYSTEM_INFO_VERSION_MAJOR || attribute == HSA_SYSTEM_INFO_VERSION_MINOR)
    return answer<std::uint16_t>(value, 1);
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void*), void* data) {
  return visit(agents(), callback, data);
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void* value) {
  const Agent& asked = behind<Agent>(agent);
  switch (static_cast<int>(attribute)) {
  case HSA_AGENT_INFO_DEVICE:
    return answer<hsa_device_type_t>(value, asked.is_gpu() ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
  case HSA_AGENT_INFO_FEATURE:
    return answer<std::uint32_t>(value, asked.is_gpu() ? HSA_AGENT_FEATURE_KERNEL_DISPATCH : 0);
  case HSA_AGENT_INFO_NAME:
    return answer_text(value, asked.architecture);
  case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
    return answer_text(value, text("emulated AMD GPU ", asked.serial));
  case HSA_AMD_AGENT_INFO_UUID: // As on many real GPUs, there is none.
    return answer_text(value, "GPU-XX");
  case HSA_AGENT_INFO_WAVEFRONT_SIZE:
    return answer<std::uint32_t>(value, 64);
  case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
    return answer<std::array<std::uint16_t, 3>>(value, {1024, 1024, 1024});
  case HSA_AGENT_INFO_GRID_MAX_DIM:
    return answer<hsa_dim3_t>(value, {UINT32_MAX, UINT32_MAX, UINT32_MAX});
  case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
    return answer<std::uint32_t>(value, 4096);
  case HSA_AGENT_INFO_QUEUES_MAX:
  case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
  case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
    return answer<std::uint32_t>(value, 32);
  case HSA_AMD_AGENT_INFO_CHIP_ID: // An odd number, or libomptarget would take a gfx942 for an APU.
    return answer<std::uint32_t>(value, 1);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*callback)(hsa_isa_t, void*), void* data) {
  return visit(std::span(&behind<Agent>(agent), 1), callback, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void* value) {
  const std::string name = "amdgcn-amd-amdhsa--" + behind<Agent>(isa).architecture + ":sramecc+:xnack-";
  if (attribute == HSA_ISA_INFO_NAME_LENGTH)
    return answer<std::uint32_t>(value, name.size() + 1);
  return attribute == HSA_ISA_INFO_NAME ? answer_text(value, name) : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}
