#include "core/reader.hpp"

#include "core/failure.hpp"
#include "core/format_1.hpp"

#include <ferry/abi/encoding.hpp>

#include <algorithm>

namespace ferry::runtime {
namespace {

constexpr const char* use_later_runtime = ": use the libferry of the Ferry that compiled it, or a later one";

[[noreturn]] void fail_as_damaged(const abi::Module& module) {
  fail("the images that were embedded for ", module.source, " are damaged: build the program again");
}

abi::Manifest read_manifest(const abi::Module& module, std::string_view stored) {
  abi::Decoded<abi::Manifest> decoded;
  if (module.version == 1)
    decoded.record = read_format_1(stored);
  else
    decoded = abi::decode<abi::Manifest>(stored);
  if (!decoded.unknown.empty())
    fail(module.source, " uses a feature that this libferry does not have (", decoded.unknown, ")", use_later_runtime);
  if (!decoded.record)
    fail_as_damaged(module);
  return std::move(*decoded.record);
}

/// Whether each image has tables for its family, and all families have the same kernels.
bool fit_together(const std::vector<abi::Target>& targets, const std::vector<Image>& images) {
  const auto has_target = [&](const Image& image) {
    return std::ranges::find(targets, image.family, &abi::Target::family) != targets.end();
  };
  const auto own_kernels = [](const abi::Target& target) { // Each understudy makes up for the kernel that has it.
    return std::ranges::count(target.kernels, abi::none, &abi::Plan::understudy);
  };
  const auto is_like_first = [&](const abi::Target& target) {
    return own_kernels(target) == own_kernels(targets.front()) &&
           target.fusions.size() == targets.front().fusions.size();
  };
  return std::ranges::all_of(images, has_target) && std::ranges::all_of(targets, is_like_first);
}

} // namespace

ModuleContents read_module(const abi::Module& module) {
  if (module.version < 1 || module.version > abi::format_version)
    fail(module.source, " has images of format ", module.version, ", but this libferry reads formats up to ",
         abi::format_version, use_later_runtime);
  const std::string_view images(module.images, module.images_size);
  const std::string_view manifest(module.manifest, module.manifest_size);
  if (abi::checksum(images, manifest) != module.checksum)
    fail_as_damaged(module);
  ModuleContents contents{.manifest = read_manifest(module, manifest), .images = unpack_images(images)};
  if (!fit_together(contents.manifest.targets, contents.images))
    fail_as_damaged(module);
  return contents;
}

} // namespace ferry::runtime
