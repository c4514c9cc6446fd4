// Writes a picture of 256 colours as a PNG file, uncompressed, so that the examples need no library.
#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>

namespace png {

using Colour = std::array<std::uint8_t, 3>;
using Palette = std::array<Colour, 256>;

inline std::string big_endian(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

inline std::string chunk(const std::string& kind, const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : kind + data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit)
      crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
  }
  return big_endian(data.size()) + kind + data + big_endian(~crc);
}

/// Returns a zlib stream with one uncompressed block for each row.
inline std::string stored_rows(std::span<const std::uint8_t> pixels, std::size_t width) {
  std::string stream = "\x78\x01";
  std::uint32_t sum = 1;
  std::uint32_t sum_of_sums = 0;
  for (; !pixels.empty(); pixels = pixels.subspan(width)) {
    const std::string row = '\0' + std::string(pixels.begin(), pixels.begin() + width); // The zero means no filter.
    const auto low = static_cast<char>(row.size());
    const auto high = static_cast<char>(row.size() >> 8);
    stream += {static_cast<char>(pixels.size() == width), low, high, static_cast<char>(~low), static_cast<char>(~high)};
    stream += row;
    for (const unsigned char byte : row) {
      sum = (sum + byte) % 65521;
      sum_of_sums = (sum_of_sums + sum) % 65521;
    }
  }
  return stream + big_endian((sum_of_sums << 16) | sum);
}

/// Writes the picture to `path`. `pixels` must hold whole rows, and `width` must be less than 65,535.
inline void write(const std::string& path, std::span<const std::uint8_t> pixels, std::size_t width,
                  const Palette& palette) {
  std::string colours;
  for (const Colour& colour : palette)
    colours.append(colour.begin(), colour.end());
  const std::string eight_bit_palette = {8, 3, 0, 0, 0};
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1a\n"
       << chunk("IHDR", big_endian(width) + big_endian(pixels.size() / width) + eight_bit_palette)
       << chunk("PLTE", colours) << chunk("IDAT", stored_rows(pixels, width)) << chunk("IEND", "");
  if (!file.flush())
    throw std::runtime_error("cannot write " + path);
}

} // namespace png
