// AMD GPUs, through libomptarget alone.

#include "devices/amd.hpp"

#include "devices/omp_backend.hpp"

#include <fstream>

namespace ferry::runtime {
namespace {

class AmdBackend final : public OmpBackend {
public:
  AmdBackend(std::string architecture, std::ptrdiff_t number) : architecture_(std::move(architecture)) {
    set_number(number);
    load_embedded_images(this->number());
  }

  [[nodiscard]] std::string model() const override { return "AMD " + architecture_; }
  [[nodiscard]] std::string architecture() const override { return architecture_; }
  void start() override {}

  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& /*plan*/) override {
    constexpr std::uint64_t stack_limit = 12 << 10; // libomptarget gives a recursive kernel 16 KiB.
    return {.program = &program, .symbol = symbol, .max_threads = max_block_threads, .stack_limit = stack_limit};
  }

private:
  std::string architecture_;
};

const Image* find_image(std::span<const Program* const> programs, const std::string& architecture) {
  for (const Program* program : programs)
    if (const auto image = std::ranges::find(program->images, architecture, &Image::arch);
        image != program->images.end())
      return &*image;
  return nullptr;
}

} // namespace

std::set<std::string> amd_architectures(const std::filesystem::path& nodes) {
  std::set<std::string> found;
  std::error_code no_driver;
  for (const auto& node : std::filesystem::directory_iterator(nodes, no_driver)) {
    std::ifstream properties(node.path() / "properties");
    std::string key;
    // The version is 90010 for gfx90a, and 0 for a processor.
    for (std::uint64_t value = 0; properties >> key >> value;)
      if (key == "gfx_target_version" && value != 0)
        found.insert(text("gfx", value / 10000, std::hex, value / 100 % 100, value % 100));
  }
  return found;
}

Discovery discover_amd(std::span<const Program* const> programs) {
  Discovery found;
  std::set<std::string> known;
  // libomptarget shows a GPU only once it has an image for it, so those with no code get no number.
  for (const std::string& architecture : amd_architectures(amd_topology)) {
    const Image* image = find_image(programs, architecture);
    if (image == nullptr) {
      found.obstacles.push_back(text("an AMD ", architecture, " is present, but the program has code for ",
                                     programs.empty() ? "no device" : programs.front()->architectures(),
                                     ": compile with -fplugin-arg-ferry-arch=", architecture));
      continue;
    }
    const std::size_t before = found.backends.size();
    const std::vector<std::string> names = immortal<OmpTarget>().bring_up(image->bytes);
    for (auto name = names.begin(); name != names.end(); ++name)
      if (name->starts_with("AMDGPU") && known.insert(*name).second)
        found.backends.push_back(std::make_unique<AmdBackend>(architecture, name - names.begin()));
    if (found.backends.size() == before)
      found.obstacles.push_back(text("libomptarget cannot open the AMD ", architecture,
                                     ": it needs ROCm's libhsa-runtime64.so and access to /dev/kfd"));
  }
  return found;
}

} // namespace ferry::runtime
