#include "core/images.hpp"

#include "core/failure.hpp"

#include <charconv>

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
    else if (key == "triple" && value.starts_with("spirv"))
      image.family = abi::Family::opencl;
    else if (key == "entry")
      image.entry = value;
    else if (key == "shared-bytes" || key == "private-bytes")
      std::from_chars(value.begin(), value.end(), key == "shared-bytes" ? image.shared_bytes : image.private_bytes);
  }
  return image;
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
  // A header starts with the magic number and the version. Its entry always follows it, which rules out chance matches.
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

} // namespace ferry::runtime
