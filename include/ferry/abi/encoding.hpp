// How the records of a manifest are stored, so that they can grow without a new `format_version`.
//
// A record lists its members in `fields`, each with a number and a name:
//
//   static void fields(auto& self, auto& visit) { visit(1, "file", self.file); visit(2, "line", self.line); }
//
// An integer or an enumerator is stored as LEB128. A string, a list or a record is stored as its length in bytes and
// then its contents. A record's contents are its fields in any order, each behind a key that holds the field's number
// and says whether a length follows. Names are not stored; they serve dumps and messages.
//
// The rules for changing a record:
// - A field that has its default value is not stored, and a missing field has its default. So a released default never
//   changes, and the default of a new field must describe the objects that were compiled before it.
// - A reader refuses a field or an enumerator that it does not know, since the kernel may depend on it. An object from
//   a later compiler therefore runs if it uses nothing new, and is otherwise refused.
// - A field that a reader may ignore without changing any result, such as a cost or the text for a message, takes a
//   number from `first_skippable_field` on. Readers that do not know it skip it.
// - A released number, of a field or of an enumerator, keeps its meaning for good. An enumeration grows at its end, and
//   names its last enumerator in an overload of `last_enumerator`.
#pragma once

#include <algorithm>
#include <cassert>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ferry::abi {

inline constexpr std::uint64_t first_skippable_field = 100;

template <class T>
concept Number = std::integral<T> || std::is_enum_v<T>;

/// Takes numbers and runs of bytes from the front of a string. Once it is damaged, it has nothing more to give.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool is_damaged() const { return damaged_; }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return value;
    }
    return give_up();
  }

  /// Reads a count of things that each take a byte at least, so that a damaged count cannot exhaust the memory.
  std::size_t length() {
    const std::uint64_t value = number();
    return value <= rest_.size() ? value : give_up();
  }

  /// Reads a length, and then that many bytes.
  std::string_view run() {
    const std::size_t size = length();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

private:
  std::uint64_t give_up() {
    damaged_ = true;
    rest_ = {};
    return 0;
  }

  std::string_view rest_;
  bool damaged_ = false;
};

template <class T> std::string encode(const T& item);

namespace encoding {

template <class T> constexpr std::uint64_t key_of(std::uint64_t field) { return (2 * field) + (Number<T> ? 0 : 1); }
constexpr std::uint64_t field_of(std::uint64_t key) { return key / 2; }
constexpr bool has_length(std::uint64_t key) { return key % 2 != 0; }

/// Returns the stored form of each field of a record, with its key.
template <class Record> std::vector<std::string> encode_fields(const Record& record) {
  std::vector<std::string> fields;
  const auto add = [&]<class T>(std::uint64_t field, const char* /*name*/, const T& member) {
    [[maybe_unused]] const auto has_same_number = [&](const std::string& other) {
      return field_of(ByteReader(other).number()) == field;
    };
    assert(std::ranges::none_of(fields, has_same_number) && "each field of a record needs a number of its own");
    fields.push_back(encode(key_of<T>(field)) + encode(member));
  };
  Record::fields(record, add);
  return fields;
}

/// Reads items, and remembers whether it met damage or something that it does not know.
struct Decoder {
  bool damaged = false;
  std::string unknown;

  /// `name` is that of the field which holds the item.
  template <class T> void read(ByteReader& from, const char* name, T& item) {
    if constexpr (Number<T>)
      read_number(from.number(), name, item);
    else if constexpr (std::is_same_v<T, std::string>)
      item = from.run();
    else
      read_contents(ByteReader(from.run()), name, item);
    damaged = damaged || from.is_damaged();
  }

private:
  template <class T> void read_number(std::uint64_t value, const char* name, T& item) {
    item = static_cast<T>(value);
    if (static_cast<std::uint64_t>(item) != value)
      note_unknown("value", value, name);
    if constexpr (std::is_enum_v<T>)
      if (item > last_enumerator(item))
        note_unknown("value", value, name);
  }

  template <class T> void read_contents(ByteReader from, const char* name, T& item) {
    item = T{};
    while (!from.at_end())
      if constexpr (requires { item.begin(); })
        read(from, name, item.emplace_back());
      else
        read_field(from, name, item);
    damaged = damaged || from.is_damaged();
  }

  template <class Record> void read_field(ByteReader& from, const char* record_name, Record& record) {
    const std::uint64_t key = from.number();
    bool is_known = false;
    const auto read_if_named = [&]<class T>(std::uint64_t field, const char* name, T& member) {
      if (key != key_of<T>(field))
        return;
      is_known = true;
      read(from, name, member);
    };
    Record::fields(record, read_if_named);
    if (is_known)
      return;
    if (has_length(key))
      from.run();
    else
      from.number();
    if (field_of(key) < first_skippable_field)
      note_unknown("field", field_of(key), record_name);
  }

  void note_unknown(const std::string& what, std::uint64_t number, const char* name) {
    if (unknown.empty())
      unknown = what + " " + std::to_string(number) + " of '" + name + "'";
  }
};

} // namespace encoding

/// Returns the stored form of a number, a string, a list or a record.
template <class T> std::string encode(const T& item) {
  std::string bytes;
  if constexpr (Number<T>) {
    auto rest = static_cast<std::uint64_t>(item);
    for (; rest >= 0x80; rest >>= 7)
      bytes += static_cast<char>(rest | 0x80);
    return bytes + static_cast<char>(rest);
  } else {
    if constexpr (std::is_same_v<T, std::string>) {
      bytes = item;
    } else if constexpr (requires { item.begin(); }) {
      for (const auto& element : item)
        bytes += encode(element);
    } else {
      static const std::vector<std::string> defaults = encoding::encode_fields(T{});
      for (std::size_t k = 0; const std::string& field : encoding::encode_fields(item))
        if (field != defaults[k++])
          bytes += field;
    }
    return encode(bytes.size()) + bytes;
  }
}

/// The result of `decode`. If it has neither member, the bytes are damaged.
template <class Record> struct Decoded {
  std::optional<Record> record;
  std::string unknown; ///< The first thing that only a later reader knows, such as "field 14 of 'kernels'".
};

/// Reads what `encode` wrote. `name` is what a message calls the record.
template <class Record> Decoded<Record> decode(std::string_view bytes, const char* name = "manifest") {
  Record record;
  ByteReader from(bytes);    // NOLINT(misc-const-correctness): the check overlooks a call in a template.
  encoding::Decoder decoder; // NOLINT(misc-const-correctness)
  decoder.read(from, name, record);
  if (decoder.damaged || !from.at_end())
    return {};
  if (!decoder.unknown.empty())
    return {.record = std::nullopt, .unknown = decoder.unknown};
  return {.record = std::move(record), .unknown = {}};
}

/// Returns the 64-bit FNV-1a hash of a module's images and manifest.
inline std::uint64_t checksum(std::string_view images, std::string_view manifest) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {images, manifest})
    for (const char byte : part)
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

} // namespace ferry::abi
