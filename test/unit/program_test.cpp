#include "core/program.hpp"
#include "failure_of.hpp"

#include <ferry/abi/encoding.hpp>

#include <gtest/gtest.h>

#include <array>

namespace ferry::runtime {
namespace {

abi::Manifest sample() {
  abi::Plan plan{.name = "k", .indices = {{.min = -5, .max = INT64_MAX, .spelling = "int"}}, .block_size = 300};
  plan.leaves.push_back({.name = {.argument = 1, .path = ".x"}, .element_size = 8, .written = true});
  return {.sites = {{.file = "a.cpp", .line = 7, .arguments = {"y"}}},
          .targets = {{.family = abi::Family::amd, .kernels = {plan}}}};
}

abi::Module module_of(const std::string& manifest, std::string_view images = {}) {
  return {.version = abi::format_version,
          .source = "a.cpp",
          .images = images.data(),
          .images_size = images.size(),
          .manifest = manifest.data(),
          .manifest_size = manifest.size(),
          .checksum = abi::checksum(images, manifest)};
}

TEST(Program, ReadsWhatTheCompilerWrites) {
  const std::string encoded = abi::encode(sample());
  const Program program(module_of(encoded));
  const abi::Plan& plan = program.target(abi::Family::amd).kernels.at(0);
  EXPECT_EQ(plan.indices.at(0).min, -5);
  EXPECT_EQ(plan.leaves.at(0).name.spell({"a", "b"}), "b.x");
  EXPECT_EQ(abi::encode(program.manifest), encoded);
}

TEST(Program, RefusesDamage) {
  const std::string encoded = abi::encode(sample());
  for (std::size_t k = 0; k < encoded.size(); ++k) {
    EXPECT_FAILURE("damaged", const Program truncated(module_of(encoded.substr(0, k))));
    std::string changed = encoded;
    const abi::Module module = module_of(changed);
    changed[k] ^= 1;
    EXPECT_FAILURE("damaged", const Program corrupt(module));
  }
  EXPECT_FAILURE("truncated", unpack_images("\x10\xff\x10\xad"));
  EXPECT_FAILURE("not in LLVM's offload binary format", unpack_images(std::string(64, 'x')));
}

TEST(Program, RefusesTablesThatDoNotFitTheImages) {
  // A header, and an entry of zeros: an empty image for the CPU device.
  constexpr std::array<std::uint64_t, 9> words = {0x1'AD10'FF10, 72, 32, 40};
  const std::string_view image(reinterpret_cast<const char*>(words.data()), sizeof words);
  abi::Manifest manifest = sample();
  EXPECT_FAILURE("damaged", const Program no_target(module_of(abi::encode(manifest), image)));
  manifest.targets.push_back({.family = abi::Family::cpu});
  EXPECT_FAILURE("damaged", const Program too_few_kernels(module_of(abi::encode(manifest), image)));
  manifest.targets.back().kernels.push_back({.variants = {{.symbol = "tuned"}, {.symbol = "general"}}});
  EXPECT_EQ(Program(module_of(abi::encode(manifest), image)).symbols, (std::vector<std::string>{"general", "tuned"}));
  manifest.targets.push_back(
      {.family = abi::Family::amd, .kernels = {{.variants = {{.symbol = "tiled"}, {.symbol = "general"}}}}});
  EXPECT_EQ(Program(module_of(abi::encode(manifest), image)).symbols_for(abi::Family::cpu),
            (std::vector<std::string>{"general", "", "tuned"}));
  manifest.targets.back().fusions.emplace_back();
  EXPECT_FAILURE("damaged", const Program too_many_fusions(module_of(abi::encode(manifest), image)));
}

TEST(Program, RefusesALaterFormat) {
  const std::string encoded = abi::encode(sample());
  abi::Module module = module_of(encoded);
  ++module.version;
  Programs programs;
  EXPECT_FAILURE("a.cpp has images of format 3", programs.of(module));
}

TEST(Program, RefusesAFeatureOfALaterCompiler) {
  abi::Manifest manifest = sample();
  manifest.targets.at(0).kernels.at(0).objects.push_back({.link = static_cast<abi::Link>(200)});
  EXPECT_FAILURE("a.cpp uses a feature that this libferry does not have (value 200 of 'link'): use the libferry",
                 const Program later(module_of(abi::encode(manifest))));
}

TEST(Program, GivesAKernelOfFormat1ItsTwoVariants) {
  // No sites, no plans of `preload`, and one target with one kernel and no fusions. The kernel's fields are all zero or
  // empty, but for its bytes of partial results and its 4 indices per thread.
  const auto variants_of = [](abi::Family family, char partial_bytes) {
    const std::string stored = std::string{0, 0, 1, static_cast<char>(family), 1} + std::string(10, 0) +
                               std::string{partial_bytes, 4} + std::string(8, 0);
    abi::Module module = module_of(stored);
    module.version = 1;
    return Program(module).target(family).kernels.at(0).variants;
  };
  const std::vector<abi::Variant> plain = variants_of(abi::Family::cuda, 0);
  ASSERT_EQ(plain.size(), 2U);
  EXPECT_EQ(plain[0].symbol, "ferry_kernel_0_tuned");
  EXPECT_EQ(plain[0].assumes, abi::hoisted_checks_pass | abi::no_written_aliases);
  EXPECT_EQ(plain[0].mapping, abi::Mapping::grid_cover);
  EXPECT_EQ(plain[0].indices_per_thread, 4U);
  EXPECT_LT(plain[0].cost, plain[1].cost);
  EXPECT_EQ(plain[1].symbol, "ferry_kernel_0_general");
  EXPECT_EQ(plain[1].assumes, 0U);
  EXPECT_EQ(plain[1].mapping, abi::Mapping::grid_loop);
  EXPECT_EQ(variants_of(abi::Family::cuda, 8).at(0).mapping, abi::Mapping::grid_loop);
  EXPECT_EQ(variants_of(abi::Family::cpu, 0).at(0).mapping, abi::Mapping::task_loop);
}

TEST(Program, ReadsFormat1ByPosition) {
  // One site, "a.cpp" at line 7 with the argument "y" and plan 3; no plans of `preload`; no targets.
  const std::string stored("\1\5a.cpp\7\1\1y\3\0\0", 14);
  const auto read = [](const std::string& manifest) {
    abi::Module module = module_of(manifest);
    module.version = 1;
    return Program(module).manifest;
  };
  const abi::Manifest expected{.sites = {{.file = "a.cpp", .line = 7, .arguments = {"y"}, .plan = 3}}};
  EXPECT_EQ(abi::encode(read(stored)), abi::encode(expected));
  for (std::size_t size = 0; size < stored.size(); ++size)
    EXPECT_FAILURE("damaged", read(stored.substr(0, size)));
  EXPECT_FAILURE("damaged", read(stored + '\0'));
}

TEST(Program, IsSharedByALibraryThatIsOpenedAgain) {
  const std::string encoded = abi::encode(sample());
  abi::Module first = module_of(encoded);
  abi::Module second = module_of(encoded);
  Programs programs;
  const Program& before = programs.of(first);
  programs.remove(first);
  EXPECT_EQ(&programs.of(second), &before);
}

} // namespace
} // namespace ferry::runtime
