#include "memory/twin.hpp"

#include <cstring>

namespace ferry::runtime {

void Twin::upload(const Mirror& mirror, HostRange part) {
  // Upload from the record, since the host's bytes may change at any time, and the two must be the same.
  std::memcpy(record_of(part.begin), part.data(), part.size());
  mirror.device().copies().upload(mirror.translate(part.begin), HostRange::at(record_of(part.begin), part.size()),
                                  mirror.label);
}

template <class Unit> void Twin::merge(HostRange part, const std::byte* fresh) {
  auto* host = static_cast<std::byte*>(part.data());
  std::byte* record = record_of(part.begin);
  for (std::size_t at = 0; at < part.size(); at += sizeof(Unit))
    if (std::memcmp(fresh + at, record + at, sizeof(Unit)) != 0)
      std::memcpy(host + at, fresh + at, sizeof(Unit));
  std::memcpy(record, fresh, part.size());
}

void Twin::download(const Mirror& mirror, HostRange part) {
  constexpr std::size_t longest_piece = std::size_t{16} << 20;
  const std::unique_ptr<std::byte[]> fresh(new std::byte[std::min(part.size(), longest_piece)]); // NOLINT(*-c-arrays)
  for (; part.size() != 0; part.begin += std::min(part.size(), longest_piece)) {
    const HostRange piece{.begin = part.begin, .end = part.begin + std::min(part.size(), longest_piece)};
    mirror.device().copies().download(HostRange::at(fresh.get(), piece.size()), mirror.translate(piece.begin),
                                      mirror.label);
    const std::uintptr_t alignments = piece.begin | piece.end | unit_;
    if (alignments % 8 == 0)
      merge<std::uint64_t>(piece, fresh.get());
    else if (alignments % 4 == 0)
      merge<std::uint32_t>(piece, fresh.get());
    else
      merge<std::uint8_t>(piece, fresh.get());
  }
}

} // namespace ferry::runtime
