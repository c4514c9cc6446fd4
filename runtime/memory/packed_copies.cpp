#include "memory/packed_copies.hpp"

#include <cstring>

namespace ferry::runtime {

void upload_packed(Device& device, std::byte* block, const Atlas& atlas, HostRange packed, Label label,
                   std::byte* record) {
  const auto gather = [&](std::span<std::byte> buffer, std::size_t done) {
    const std::uint64_t first = packed.begin + done;
    atlas.for_each_in({.begin = first, .end = first + buffer.size()},
                      [&](std::size_t /*number*/, HostRange host, std::uint64_t offset) {
                        std::memcpy(&buffer[offset - first], host.data(), host.size());
                      });
    if (record != nullptr)
      std::ranges::copy(buffer, record + first);
  };
  device.copies().upload_made(block + packed.begin, packed.size(), label, std::cref(gather));
}

namespace {

/// Others may be writing the bytes that the device has not changed.
void merge_changes(std::byte* host, const std::byte* fresh, std::byte* record, std::size_t bytes) {
  constexpr std::size_t step = 8;
  for (std::size_t at = 0; at < bytes; at += step)
    if (bytes - at < step || std::memcmp(fresh + at, record + at, step) != 0)
      for (std::size_t k = at; k < std::min(bytes, at + step); ++k)
        if (fresh[k] != record[k])
          host[k] = record[k] = fresh[k];
}

} // namespace

void download_packed(Device& device, const std::byte* block, const Atlas& atlas, HostRange packed, Label label,
                     std::byte* record) {
  const auto scatter = [&](std::span<std::byte> buffer, std::size_t done) {
    const std::uint64_t first = packed.begin + done;
    atlas.for_each_in({.begin = first, .end = first + buffer.size()},
                      [&](std::size_t /*number*/, HostRange host, std::uint64_t offset) {
                        auto* to = static_cast<std::byte*>(host.data());
                        if (record != nullptr)
                          merge_changes(to, &buffer[offset - first], record + offset, host.size());
                        else
                          std::memcpy(to, &buffer[offset - first], host.size());
                      });
  };
  device.copies().download_taken(block + packed.begin, packed.size(), label, std::cref(scatter));
}

} // namespace ferry::runtime
