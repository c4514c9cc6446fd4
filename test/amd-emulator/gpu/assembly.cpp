#include "gpu/assembly.hpp"

#include "llvm/ADT/StringExtras.h"

namespace emulator {
namespace {

using llvm::StringRef;

/// Removes a prefix and a suffix if the word has both.
bool unwrap(StringRef& word, StringRef open, StringRef close) {
  if (!word.starts_with(open) || !word.ends_with(close))
    return false;
  word = word.drop_front(open.size()).drop_back(close.size());
  return true;
}

std::optional<Operand> parse_registers(StringRef word) {
  static constexpr std::array<std::pair<StringRef, unsigned>, 3> pairs = {
      {{"vcc", reg::vcc}, {"exec", reg::exec}, {"flat_scratch", reg::flat_scratch}}};
  for (const auto& [name, first] : pairs)
    if (word.consume_front(name))
      return Operand::of_registers(first + (word == "_hi" ? 1 : 0), word.empty() ? 2 : 1);
  if (word == "m0" || word == "src_scc")
    return Operand::of_registers(word == "m0" ? reg::m0 : reg::scc, 1);

  const std::size_t file = StringRef("sva").find(word.front());
  word = word.drop_front();
  unwrap(word, "[", "]");
  const auto [from, to] = word.split(':');
  unsigned first = 0;
  unsigned last = 0;
  if (file == StringRef::npos || !llvm::to_integer(from, first) || !llvm::to_integer(to.empty() ? from : to, last))
    return std::nullopt;
  return Operand::of_registers(reg::files.at(file) + first, last - first + 1);
}

std::optional<Operand> parse_constant(StringRef word) {
  unwrap(word, "lit(", ")");
  if (word == "off")
    return Operand();
  if (word == "src_shared_base" || word == "src_private_base")
    return Operand{.kind = Operand::Kind::integer,
                   .integer = static_cast<i64>(word == "src_shared_base" ? shared_aperture : private_aperture)};
  if (i64 integer = 0; llvm::to_integer(word, integer))
    return Operand{.kind = word.starts_with("0x") ? Operand::Kind::literal : Operand::Kind::integer,
                   .integer = integer};
  if (word.starts_with("0.159"))
    return Operand{.kind = Operand::Kind::real, .real = std::bit_cast<double>(0x3fc45f306dc9c882)}; // 1 / (2 pi)
  if (double real = 0; !word.getAsDouble(real))
    return Operand{.kind = Operand::Kind::real, .real = real};
  return std::nullopt;
}

std::optional<Operand> parse_operand(StringRef word) {
  if (std::optional<Operand> constant = parse_constant(word))
    return constant;
  const bool is_negated = word.consume_front("-") || unwrap(word, "neg(", ")");
  const bool is_absolute = unwrap(word, "|", "|");
  const bool extends_sign = unwrap(word, "sext(", ")");
  std::optional<Operand> operand = parse_constant(word);
  if (!operand)
    operand = parse_registers(word);
  if (operand) {
    operand->is_negated = is_negated;
    operand->is_absolute = is_absolute;
    operand->extends_sign = extends_sign;
  }
  return operand;
}

} // namespace

u64 Operand::constant(unsigned bytes, bool is_floating) const {
  if (kind == Kind::real && bytes == 2)
    return std::bit_cast<u16>(static_cast<f16>(real));
  if (kind == Kind::real)
    return bytes == 4 ? std::bit_cast<u32>(static_cast<float>(real)) : std::bit_cast<u64>(real);
  // A literal is the high half of a double, and the low half of an integer.
  const bool is_high_half = kind == Kind::literal && bytes == 8 && is_floating && integer >> 32 == 0;
  return is_high_half ? integer << 32 : integer;
}

Assembly::Assembly(std::string_view line) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(line, words);
  StringRef name = words.front();
  for (const StringRef encoding : {"_e32", "_e64", "_sdwa"})
    name.consume_back(encoding);
  mnemonic = name;

  for (StringRef word : llvm::drop_begin(words)) {
    word.consume_back(",");
    if (const std::optional<Operand> operand = parse_operand(word)) {
      operands.push_back(*operand);
      continue;
    }
    // A modifier is `name`, `name:value` or `name(value)`.
    const StringRef key = word.take_until([](char c) { return c == ':' || c == '('; });
    modifiers_.emplace(key, word.drop_front(key.size()).trim(":()[]"));
  }
}

Operand Assembly::take_result() {
  const Operand result = operands.at(0);
  operands.erase(operands.begin());
  return result;
}

std::optional<std::string> Assembly::take(std::string_view modifier) {
  const auto found = modifiers_.find(modifier);
  return found == modifiers_.end() ? std::nullopt : std::optional(std::move(modifiers_.extract(found).mapped()));
}

i64 Assembly::take_number(std::string_view modifier, i64 otherwise) {
  const std::optional<std::string> value = take(modifier);
  return value ? std::stoll(*value, nullptr, 0) : otherwise;
}

unsigned Assembly::take_bits(std::string_view modifier, unsigned otherwise) {
  const std::optional<std::string> list = take(modifier);
  if (!list)
    return otherwise;
  unsigned bits = 0;
  for (std::size_t k = 0; 2 * k < list->size(); ++k)
    bits |= ((*list)[2 * k] == '1' ? 1U : 0U) << k;
  return bits;
}

Field Assembly::take_field(std::string_view modifier) {
  const std::string name = take(modifier).value_or("DWORD");
  if (name == "DWORD")
    return {};
  const unsigned width = name.starts_with("BYTE") ? 8 : 16;
  return {.offset = width * (name.back() - '0'), .width = width};
}

} // namespace emulator
