// The stored form of a manifest: numbers as LEB128, strings and lists behind their length, records field by field.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ferry::abi {

template <class T>
concept Number = std::integral<T> || std::is_enum_v<T>;

class Encoder {
public:
  void operator()(const auto&... items) { (put(items), ...); }
  std::string take() { return std::move(bytes_); }

private:
  template <class T> void put(const T& item) {
    if constexpr (Number<T>) {
      auto rest = static_cast<std::uint64_t>(item);
      for (; rest >= 0x80; rest >>= 7)
        bytes_ += static_cast<char>(rest | 0x80);
      bytes_ += static_cast<char>(rest);
    } else if constexpr (requires { item.begin(); }) {
      put(item.size());
      for (const auto& element : item)
        if constexpr (std::is_same_v<T, std::string>)
          bytes_ += element;
        else
          put(element);
    } else {
      T::fields(item, *this);
    }
  }

  std::string bytes_;
};

class Decoder {
public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}
  void operator()(auto&... items) { (get(items), ...); }
  [[nodiscard]] bool complete() const { return !truncated_ && rest_.empty(); }

private:
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return value;
    }
    truncated_ = true;
    return 0;
  }

  /// Every element takes a byte at least, which bounds what a damaged length can allocate.
  std::size_t length() {
    const std::uint64_t value = number();
    truncated_ = truncated_ || value > rest_.size();
    return truncated_ ? 0 : value;
  }

  template <class T> void get(T& item) {
    if constexpr (Number<T>) {
      item = static_cast<T>(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      const std::size_t size = length();
      item = rest_.substr(0, size);
      rest_.remove_prefix(size);
    } else if constexpr (requires { item.begin(); }) {
      item.resize(length());
      for (auto& element : item)
        get(element);
    } else {
      T::fields(item, *this);
    }
  }

  std::string_view rest_;
  bool truncated_ = false;
};

std::string encode(const auto& record) {
  Encoder encoder;
  encoder(record);
  return encoder.take();
}

template <class Record> std::optional<Record> decode(std::string_view bytes) {
  Record record;
  Decoder decoder(bytes); // NOLINT(misc-const-correctness): the check overlooks a call in a template.
  decoder(record);
  return decoder.complete() ? std::optional(std::move(record)) : std::nullopt;
}

/// 64-bit FNV-1a over a module's images and manifest.
inline std::uint64_t checksum(std::string_view images, std::string_view manifest) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {images, manifest})
    for (const char byte : part)
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

} // namespace ferry::abi
