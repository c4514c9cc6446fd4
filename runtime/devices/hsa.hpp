// ROCm's HSA runtime. Ferry asks it which AMD GPUs there are, whether they accept an image, and for their memory.
// Copies and launches are left to libomptarget. The declarations are here so that Ferry builds without ROCm.
#pragma once

#include "core/shared_library.hpp"

#include <cstdint>
#include <vector>

namespace ferry::runtime {

/// The runtime's functions, and the values of those constants in hsa.h and hsa_ext_amd.h that Ferry needs.
struct Hsa {
  using Status = int;
  using Handle = std::uint64_t;
  using Visitor = Status (*)(Handle, void*);

  static constexpr const char* soname = "libhsa-runtime64.so.1";
  static constexpr const char* kernel_driver = "/dev/kfd";
  static constexpr int agent_name = 0, agent_type = 17, product_name = 0xA009; // Of an agent.
  static constexpr int gpu_type = 1;
  static constexpr int pool_segment = 0, pool_flags = 1; // Of a pool of memory.
  static constexpr int global_segment = 0, fine_grained = 2, coarse_grained = 4;
  static constexpr int unknown_memory = 0, locked_memory = 2;    // Between them is the type of HSA's own allocations.
  static constexpr int isa_name_length = 0;                      // Of an instruction set.
  static constexpr int frame_bytes = 14, has_dynamic_stack = 15; // Of a kernel.
  static constexpr int full_profile = 1, rounding_mode = 1;      // As libomptarget has them. Neither reaches a kernel.

  struct PointerInfo {
    std::uint32_t size = sizeof(PointerInfo);
    int type;
    void *device_address, *host_address;
    std::size_t bytes;
    void* user_data;
    Handle owner; ///< An agent, or zero.
    int flags;
  };

  void* library;
  Status (*initialize)() = Symbol(library, "hsa_init");
  Status (*status_text)(Status, const char**) = Symbol(library, "hsa_status_string");
  Status (*visit_agents)(Visitor, void*) = Symbol(library, "hsa_iterate_agents");
  Status (*agent_info)(Handle, int, void*) = Symbol(library, "hsa_agent_get_info");
  Status (*visit_pools)(Handle, Visitor, void*) = Symbol(library, "hsa_amd_agent_iterate_memory_pools");
  Status (*pool_info)(Handle, int, void*) = Symbol(library, "hsa_amd_memory_pool_get_info");
  Status (*allocate)(Handle, std::size_t, std::uint32_t, void**) = Symbol(library, "hsa_amd_memory_pool_allocate");
  Status (*free)(void*) = Symbol(library, "hsa_amd_memory_pool_free");
  Status (*pointer_info)(const void*, PointerInfo*, void*, void*, void*) = Symbol(library, "hsa_amd_pointer_info");
  Status (*create_reader)(const void*, std::size_t, Handle*) = Symbol(library,
                                                                      "hsa_code_object_reader_create_from_memory");
  Status (*destroy_reader)(Handle) = Symbol(library, "hsa_code_object_reader_destroy");
  Status (*create_executable)(int, int, const char*, Handle*) = Symbol(library, "hsa_executable_create_alt");
  Status (*load)(Handle, Handle, Handle, const char*, Handle*) = Symbol(library,
                                                                        "hsa_executable_load_agent_code_object");
  Status (*freeze)(Handle, const char*) = Symbol(library, "hsa_executable_freeze");
  Status (*destroy_executable)(Handle) = Symbol(library, "hsa_executable_destroy");
  Status (*find_symbol)(Handle, const char*, const Handle*, Handle*) = Symbol(library,
                                                                              "hsa_executable_get_symbol_by_name");
  Status (*symbol_info)(Handle, int, void*) = Symbol(library, "hsa_executable_symbol_get_info");

  /// Fails unless the status is one of success. `attempt` completes "could not".
  void check(Status status, std::string_view attempt) const;

  [[nodiscard]] bool is_gpu(Handle agent) const;
  /// Returns the agents that are GPUs. HSA has applied ROCR_VISIBLE_DEVICES to them.
  [[nodiscard]] std::vector<Handle> gpus() const;
  /// Returns `agent_name` or `product_name`. HSA has applied HSA_OVERRIDE_GFX_VERSION to the former.
  [[nodiscard]] std::string name_of(Handle agent, int which) const;
  /// Returns the pool of a GPU's own memory.
  [[nodiscard]] Handle memory_of(Handle gpu) const;
  [[nodiscard]] PointerInfo inspect(const void* memory) const;
  /// Loads a code object on trial, and fails if the agent refuses it. Returns the bytes of stack that each of the
  /// kernels takes before any recursion, and 0 for an empty name.
  [[nodiscard]] std::vector<std::uint32_t> try_to_load(Handle agent, std::string_view elf,
                                                       const std::vector<std::string>& kernels,
                                                       std::string_view attempt) const;
};

} // namespace ferry::runtime
