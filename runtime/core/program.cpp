#include "core/program.hpp"

#include "core/failure.hpp"
#include "core/migration.hpp"

#include <ferry/abi/encoding.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace ferry::runtime {
namespace {

// Version 1 of LLVM's offload binary format. The runtime reads it itself, so as not to link LLVM.
struct Header {
  std::uint32_t magic, version;
  std::uint64_t size, entry_offset, entry_size;
};

struct Entry {
  std::uint16_t image_kind, offload_kind;
  std::uint32_t flags;
  std::uint64_t strings_offset, string_count, image_offset, image_size;
};

struct StringEntry {
  std::uint64_t key_offset, value_offset;
};

constexpr std::uint32_t offload_magic = 0xAD10FF10;
constexpr std::uint16_t ptx_kind = 5;

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    fail("an embedded image is truncated");
  return bytes.substr(offset, size);
}

template <class Record> Record record_at(std::string_view bytes, std::uint64_t offset) {
  Record record{};
  slice(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

std::string_view string_at(std::string_view bytes, std::uint64_t offset) {
  return slice(bytes, offset, bytes.find('\0', offset) - offset);
}

Image unpack_image(std::string_view binary, const Header& header) {
  const auto entry = record_at<Entry>(binary, header.entry_offset);
  Image image{.family = abi::Family::cpu,
              .is_ptx = entry.image_kind == ptx_kind,
              .bytes = std::string(slice(binary, entry.image_offset, entry.image_size))};
  for (std::uint64_t k = 0; k < entry.string_count; ++k) {
    const auto pair = record_at<StringEntry>(binary, entry.strings_offset + (k * sizeof(StringEntry)));
    const std::string_view key = string_at(binary, pair.key_offset);
    const std::string_view value = string_at(binary, pair.value_offset);
    if (key == "arch")
      image.arch = value;
    else if (key == "source")
      image.source = value;
    else if (key == "triple" && value.starts_with("nvptx"))
      image.family = abi::Family::cuda;
    else if (key == "triple" && value.starts_with("amdgcn"))
      image.family = abi::Family::amd;
  }
  return image;
}

/// Whether each image has its tables, and those agree on the symbols.
bool fit_together(const std::vector<abi::Target>& targets, const std::vector<Image>& images) {
  const auto has_target = [&](const Image& image) {
    return std::ranges::find(targets, image.family, &abi::Target::family) != targets.end();
  };
  const auto is_like_first = [&](const abi::Target& target) {
    return target.kernels.size() == targets.front().kernels.size() &&
           target.fusions.size() == targets.front().fusions.size();
  };
  return std::ranges::all_of(images, has_target) && std::ranges::all_of(targets, is_like_first);
}

} // namespace

std::vector<Image> unpack_images(std::string_view packed) {
  std::vector<Image> images;
  while (!packed.empty()) {
    const auto header = record_at<Header>(packed, 0);
    if (header.magic != offload_magic || header.version != 1)
      fail("an embedded image is not in LLVM's offload binary format");
    images.push_back(unpack_image(slice(packed, 0, header.size), header));
    packed.remove_prefix(header.size);
  }
  return images;
}

std::vector<Image> find_images(std::string_view file) {
  // A header's magic number and version, then after its size the place of the entry, which always follows it.
  constexpr std::string_view start("\x10\xFF\x10\xAD\1\0\0\0", 8);
  std::vector<Image> images;
  for (std::size_t at = file.find(start); at != std::string_view::npos; at = file.find(start, at + 1)) {
    const auto header = record_at<Header>(file, at);
    if (header.entry_offset != sizeof(Header))
      continue;
    if (Image image = unpack_image(slice(file, at, header.size), header); !image.source.empty())
      images.push_back(std::move(image));
  }
  return images;
}

Program::Program(const abi::Module& module) : source(module.source), checksum(module.checksum) {
  if (!can_read_format(module.version))
    fail(source, " has images of format ", module.version, ", but this libferry reads formats up to ",
         abi::format_version, ": use the libferry of the Ferry that compiled it, or a later one");
  const std::string_view packed(module.images, module.images_size);
  const std::string_view encoded(module.manifest, module.manifest_size);
  std::optional<abi::Manifest> decoded;
  if (abi::checksum(packed, encoded) == checksum)
    decoded = abi::decode<abi::Manifest>(encoded);
  if (decoded)
    images = unpack_images(packed);
  if (!decoded || !fit_together(decoded->targets, images))
    fail("the images that were embedded for ", source, " are damaged: build the program again");
  manifest = std::move(*decoded);
  migrate(manifest, module.version);
}

const abi::Target& Program::target(abi::Family family) const {
  return *std::ranges::find(manifest.targets, family, &abi::Target::family);
}

std::string Program::symbol(std::size_t number) const {
  const std::size_t variants = 2 * manifest.targets.front().kernels.size();
  return number < variants ? abi::kernel_symbol(number / 2, static_cast<abi::Variant>(number % 2))
                           : abi::fusion_symbol(number - variants);
}

std::vector<std::string> Program::symbols() const {
  const abi::Target& any = manifest.targets.front();
  std::vector<std::string> all((2 * any.kernels.size()) + any.fusions.size());
  for (std::size_t number = 0; number < all.size(); ++number)
    all[number] = symbol(number);
  return all;
}

std::string Program::architectures() const {
  std::string list;
  for (const Image& image : images)
    if (image.is_ptx || image.family != abi::Family::cuda)
      list += (list.empty() ? "" : ", ") + image.arch;
  return list;
}

void Programs::add(abi::Module& module) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(modules_, &module) == modules_.end())
    modules_.push_back(&module);
}

void Programs::remove(abi::Module& module) {
  const std::scoped_lock lock(mutex_);
  std::erase(modules_, &module);
}

const Program& Programs::read(abi::Module& module) {
  if (can_read_format(module.version) && module.state != nullptr)
    return *static_cast<const Program*>(module.state);
  // A library that is opened again finds its devices' code still loaded.
  auto known = std::ranges::find(programs_, module.checksum, &Program::checksum);
  Program& program =
      known != programs_.end() && can_read_format(module.version) ? *known : programs_.emplace_back(module);
  std::atomic_ref(module.state).store(&program, std::memory_order_release);
  return program;
}

const Program& Programs::of(abi::Module& module) {
  if (can_read_format(module.version))
    if (const void* state = std::atomic_ref(module.state).load(std::memory_order_acquire))
      return *static_cast<const Program*>(state);
  add(module); // A constructor with a high priority can launch before the module's own has run.
  const std::scoped_lock lock(mutex_);
  return read(module);
}

std::vector<const Program*> Programs::with_code() {
  const std::scoped_lock lock(mutex_);
  std::vector<const Program*> all;
  for (abi::Module* module : modules_)
    if (const Program& program = read(*module); !program.images.empty())
      all.push_back(&program);
  return all;
}

} // namespace ferry::runtime
