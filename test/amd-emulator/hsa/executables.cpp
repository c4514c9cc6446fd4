#include "hsa/executables.hpp"

#include "gpu/violation.hpp"
#include "hsa/agents.hpp"

#include <algorithm>

namespace emulator {
namespace {

struct Executable {
  std::shared_ptr<Code> code;
};

struct Kernels {
  std::mutex mutex;
  std::map<u64, LoadedKernel> by_address;
} kernels;

} // namespace

LoadedKernel kernel_at(u64 address) {
  const std::scoped_lock lock(kernels.mutex);
  const auto found = kernels.by_address.find(address);
  if (found == kernels.by_address.end())
    stop("a packet launches a kernel that is not loaded");
  return found->second;
}

} // namespace emulator

using namespace emulator;

hsa_status_t hsa_code_object_reader_create_from_memory(const void* code_object, std::size_t size,
                                                       hsa_code_object_reader_t* code_object_reader) {
  *code_object_reader =
      handle_of<hsa_code_object_reader_t>(*new std::string(static_cast<const char*>(code_object), size));
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t code_object_reader) {
  delete &behind<std::string>(code_object_reader);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t, hsa_default_float_rounding_mode_t, const char*,
                                       hsa_executable_t* executable) {
  *executable = handle_of<hsa_executable_t>(*new Executable);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  const std::unique_ptr<Executable> owner(&behind<Executable>(executable));
  const std::scoped_lock lock(kernels.mutex);
  std::erase_if(kernels.by_address, [&](const auto& entry) { return entry.second.code == owner->code; });
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                   hsa_code_object_reader_t code_object_reader, const char*,
                                                   hsa_loaded_code_object_t*) try {
  if (std::getenv("AMD_EMULATOR_REFUSES") != nullptr)
    return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  const std::string& architecture = behind<Agent>(agent).architecture;
  const auto code = std::make_shared<Code>(behind<std::string>(code_object_reader), architecture);
  if (architecture != "gfx90a" && architecture != "gfx942")
    stop("it runs code for gfx90a and gfx942, and not for ", architecture);
  behind<Executable>(executable).code = code;
  const std::scoped_lock lock(kernels.mutex);
  for (const Code::Symbol& symbol : code->symbols())
    if (symbol.kernel != nullptr)
      kernels.by_address[symbol.address] = {.code = code, .symbol = &symbol};
  return HSA_STATUS_SUCCESS;
} catch (const Violation&) {
  return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t, const char*) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_executable_validate(hsa_executable_t, u32* result) { return answer<u32>(result, 0); }

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* symbol_name, const hsa_agent_t*,
                                               hsa_executable_symbol_t* symbol) {
  const std::vector<Code::Symbol>& symbols = behind<Executable>(executable).code->symbols();
  const auto found = std::ranges::find(symbols, symbol_name, &Code::Symbol::name);
  if (found == symbols.end())
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  *symbol = handle_of<hsa_executable_symbol_t>(*found);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void* value) {
  using namespace llvm::amdhsa;
  const Code::Symbol& symbol = behind<Code::Symbol>(executable_symbol);
  const kernel_descriptor_t kernel = symbol.kernel != nullptr ? *symbol.kernel : kernel_descriptor_t{};
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
    return answer<hsa_symbol_kind_t>(value,
                                     symbol.kernel != nullptr ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    return answer<u64>(value, symbol.address);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
    return answer<u32>(value, kernel.kernarg_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
    return answer<u32>(value, kernel.group_segment_fixed_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
    return answer<u32>(value, kernel.private_segment_fixed_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    return answer<bool>(value, (kernel.kernel_code_properties & KERNEL_CODE_PROPERTY_USES_DYNAMIC_STACK) != 0);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
