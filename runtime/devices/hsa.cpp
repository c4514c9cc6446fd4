#include "devices/hsa.hpp"

#include <array>
#include <memory>

namespace ferry::runtime {
namespace {

Hsa::Status add_to_list(Hsa::Handle handle, void* list) {
  static_cast<std::vector<Hsa::Handle>*>(list)->push_back(handle);
  return 0;
}

} // namespace

void Hsa::check(Status status, std::string_view attempt) const {
  if (status == 0)
    return;
  const char* description = "an unknown error";
  status_text(status, &description);
  fail("ROCm could not ", attempt, ": ", description);
}

bool Hsa::is_gpu(Handle agent) const {
  int type = 0;
  check(agent_info(agent, agent_type, &type), "inspect a device");
  return type == gpu_type;
}

std::vector<Hsa::Handle> Hsa::gpus() const {
  std::vector<Handle> agents;
  check(visit_agents(add_to_list, &agents), "list its devices");
  std::erase_if(agents, [this](Handle agent) { return !is_gpu(agent); });
  return agents;
}

std::string Hsa::name_of(Handle agent, int which) const {
  std::array<char, 64 + 1> name{};
  check(agent_info(agent, which, name.data()), "inspect a device");
  return name.data();
}

Hsa::Handle Hsa::memory_of(Handle gpu) const {
  std::vector<Handle> pools;
  check(visit_pools(gpu, add_to_list, &pools), "list a GPU's memory");
  for (const Handle pool : pools) {
    int segment = 0;
    int flags = 0;
    check(pool_info(pool, pool_segment, &segment), "inspect a GPU's memory");
    if (segment == global_segment && pool_info(pool, pool_flags, &flags) == 0 && (flags & coarse_grained) != 0)
      return pool;
  }
  fail("ROCm shows no memory of the ", name_of(gpu, product_name), "'s own");
}

Hsa::PointerInfo Hsa::inspect(const void* memory) const {
  PointerInfo info{};
  check(pointer_info(memory, &info, nullptr, nullptr, nullptr), "inspect an allocation");
  return info;
}

std::vector<std::uint32_t> Hsa::try_to_load(Handle agent, std::string_view elf, const std::vector<std::string>& kernels,
                                            std::string_view attempt) const {
  const auto destroy_at_end = [](Handle& handle, Status (*destroy)(Handle)) {
    return std::shared_ptr<Handle>(&handle, [destroy](const Handle* owned) { destroy(*owned); });
  };
  Handle reader = 0;
  check(create_reader(elf.data(), elf.size(), &reader), attempt);
  const auto reader_owner = destroy_at_end(reader, destroy_reader);
  Handle executable = 0;
  check(create_executable(full_profile, rounding_mode, "", &executable), attempt);
  const auto executable_owner = destroy_at_end(executable, destroy_executable);
  Handle loaded = 0;
  check(load(executable, agent, reader, "", &loaded), attempt);
  check(freeze(executable, ""), attempt);

  std::vector<std::uint32_t> frames;
  for (const std::string& kernel : kernels) {
    std::uint32_t& frame = frames.emplace_back();
    if (kernel.empty())
      continue;
    Handle descriptor = 0;
    check(find_symbol(executable, (kernel + ".kd").c_str(), &agent, &descriptor), attempt);
    check(symbol_info(descriptor, frame_bytes, &frame), attempt);
  }
  return frames;
}

} // namespace ferry::runtime
