// Brings a vector instruction's operands to its function, and the results to their registers.

#include "gpu/lane_functions.hpp"
#include "gpu/operation.hpp"
#include "gpu/violation.hpp"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace emulator {
namespace {

/// One source of an instruction, and all that the instruction does to it before its function sees it.
struct Source {
  Operand operand;
  LaneType type;
  Field field;
  bool widens = false; ///< The field holds an `f16`, and the function takes a `float`.

  /// The lanes are in registers, or else in `buffer`.
  LaneSource read(Wave& wave, std::array<Lanes, 2>& buffer) const {
    const unsigned top = type.bytes == 8 ? 1 : 0;
    const bool is_changed = field.width != 32 || operand.is_absolute || operand.is_negated;
    if (operand.is_vector() && !is_changed)
      return {.low = &wave.vector(operand.first), .high = &wave.vector(operand.first + top)};

    if (type.bytes == 1) {
      const u64 mask = wave.read(operand, 8);
      for (unsigned lane = 0; lane < lane_count; ++lane)
        buffer[0][lane] = lane_bit(mask, lane);
    } else if (operand.is_vector()) {
      std::copy_n(&wave.vector(operand.first), top + 1, buffer.begin());
    } else {
      const u64 bits = wave.read(operand, widens ? 2 : type.bytes, type.is_floating);
      for (unsigned word = 0; word <= top; ++word)
        buffer[word].fill(static_cast<u32>(bits >> (32 * word)));
    }
    if (is_changed)
      change(buffer[top]);
    return {.low = &buffer.front(), .high = &buffer.back()};
  }

  void change(Lanes& words) const {
    if (field.width != 32)
      for (u32& word : words)
        word = operand.extends_sign ? extract_bits<i32>(word, field.offset, field.width)
                                    : extract_bits<u32>(word, field.offset, field.width);
    if (widens)
      for (u32& word : words)
        word = to_bits<float>(from_bits<f16>(word));
    const u32 sign = type.bytes == 2 ? 0x8000 : 0x8000'0000;
    const u32 cleared = operand.is_absolute ? sign : 0;
    const u32 flipped = operand.is_negated ? sign : 0;
    for (u32& word : words)
      word = (word & ~cleared) ^ flipped;
  }
};

template <class T> u64 clamp_to_unit(u64 bits) { return to_bits(minimum<T>(maximum<T>(from_bits<T>(bits), 0), 1)); }

/// A function with its sources. An instruction has one, and a packed instruction one for each half.
struct Computation {
  const LaneFunction* function;
  std::vector<Source> sources;
  bool clamps = false;
  bool narrows = false; ///< The function gives a `float`, and the result is an `f16`.

  void run(Wave& wave, LaneResult& result) const {
    std::array<std::array<Lanes, 2>, 3> buffers;
    std::array<LaneSource, 3> lanes;
    for (std::size_t k = 0; k < sources.size(); ++k)
      lanes[k] = sources[k].read(wave, buffers[k]);
    function->compute(lanes.data(), result);

    if (clamps)
      for (unsigned lane = 0; lane < lane_count; ++lane) {
        const auto clamp = std::array{clamp_to_unit<f16>, clamp_to_unit<float>, clamp_to_unit<double>};
        const u64 bits = clamp.at(function->value.bytes / 4)(result.low[lane] | (u64{result.high[lane]} << 32));
        result.low[lane] = static_cast<u32>(bits);
        result.high[lane] = bits >> 32;
      }
    if (narrows)
      for (u32& word : result.low)
        word = to_bits(static_cast<f16>(from_bits<float>(word)));
  }
};

/// Where an instruction's value goes.
struct Destination {
  enum class Rest : u8 { cleared, sign, kept };

  Operand operand;
  Field field;
  Rest rest = Rest::cleared; ///< What becomes of the register's bits outside the field.

  void write(Wave& wave, LaneResult& result) const {
    if (field.width != 32)
      for (auto&& [word, old] : llvm::zip(result.low, wave.vector(operand.first))) {
        word = rest == Rest::sign ? extract_bits<i32>(word, 0, field.width) : extract_bits<u32>(word, 0, field.width);
        word = (word << field.offset) | (rest == Rest::kept ? old & ~field.mask() : 0);
      }
    copy_lanes(wave.exec(), result.low, wave.vector(operand.first));
    if (operand.count == 2)
      copy_lanes(wave.exec(), result.high, wave.vector(operand.first + 1));
  }
};

constexpr Field half_of_word(bool is_high) { return {.offset = is_high ? 16U : 0U, .width = 16}; }

/// Returns the function's computation on the last operands, or nothing if there is no such function.
std::optional<Computation> find_computation(const std::string& name, std::span<const Operand> operands, bool clamps) {
  static const LaneFunctions table = [] {
    LaneFunctions functions;
    add_integer_functions(functions);
    add_floating_functions(functions);
    return functions;
  }();
  auto found = table.find(name);
  const bool saturates = clamps && found != table.end() && !found->second.value.is_floating;
  if (saturates)
    found = table.find(name + " clamp");
  if (found == table.end())
    return std::nullopt;

  Computation computation{.function = &found->second, .clamps = clamps && !saturates};
  const std::vector<LaneType>& types = found->second.sources;
  for (const auto& [operand, type] : llvm::zip_equal(operands.last(types.size()), types))
    computation.sources.push_back({.operand = operand, .type = type});
  return computation;
}

/// Replaces the shorthands for `a * b + c` by the instructions that name three sources.
void spell_out(std::string& name, std::vector<Operand>& operands) {
  static const std::map<std::string_view, std::string_view> accumulating = {
      {"v_fmac", "v_fma"}, {"v_mac", "v_mad"}, {"v_dot2c", "v_dot2"}, {"v_dot4c", "v_dot4"}};
  const std::string stem = name.substr(0, name.find('_', 2));
  if (const auto found = accumulating.find(stem); found != accumulating.end()) {
    name.replace(0, stem.size(), found->second);
    operands.push_back(operands.front());
  } else if (stem == "v_fmaak" || stem == "v_fmamk" || stem == "v_madak" || stem == "v_madmk") {
    name.erase(stem.size() - 2, 2);
  }
}

Operation bind_results(Computation computation, const Destination& destination, const std::vector<Operand>& operands) {
  const bool has_value = computation.function->value.bytes != 0;
  const Operand flags = computation.function->has_flag ? operands.at(has_value ? 1 : 0) : Operand();
  return [computation = std::move(computation), destination, has_value, flags](Wave& wave) {
    LaneResult result;
    computation.run(wave, result);
    if (has_value)
      destination.write(wave, result);
    if (flags.kind != Operand::Kind::off)
      wave.write(flags, ballot(result.flag) & wave.exec());
  };
}

Operation bind_unpacked(Assembly& assembly) {
  std::string name = assembly.mnemonic;
  std::vector<Operand> operands = assembly.operands;
  spell_out(name, operands);
  std::optional<Computation> computation = find_computation(name, operands, assembly.take("clamp").has_value());
  if (!computation)
    return {};

  // Two encodings choose parts of registers. In `op_sel`, the result's bit follows those of the sources.
  unsigned high_halves = assembly.take_bits("op_sel");
  for (auto&& [k, source] : llvm::enumerate(computation->sources)) {
    source.field = (high_halves & 1) != 0 ? half_of_word(true) : assembly.take_field(text("src", k, "_sel"));
    high_halves >>= 1;
  }
  Destination destination{.operand = operands.front(), .field = assembly.take_field("dst_sel")};
  const std::string unused = assembly.take("dst_unused").value_or("");
  if (high_halves != 0)
    destination.field = half_of_word(true);
  if (high_halves != 0 || unused == "UNUSED_PRESERVE")
    destination.rest = Destination::Rest::kept;
  else if (unused == "UNUSED_SEXT")
    destination.rest = Destination::Rest::sign;
  return bind_results(std::move(*computation), destination, operands);
}

/// `v_fma_mix` computes in `float`, but any source may be a half of a register, and so may the result.
Operation bind_mixed(Assembly& assembly) {
  std::optional<Computation> computation =
      find_computation("v_fma_f32", assembly.operands, assembly.take("clamp").has_value());
  if (!computation)
    return {};
  const unsigned halves = assembly.take_bits("op_sel_hi");
  const unsigned high_halves = assembly.take_bits("op_sel");
  for (auto&& [k, source] : llvm::enumerate(computation->sources))
    if ((halves >> k & 1) != 0) {
      source.widens = true;
      source.field = half_of_word((high_halves >> k & 1) != 0);
    }
  computation->narrows = assembly.mnemonic != "v_fma_mix_f32";
  const Field field = computation->narrows ? half_of_word(assembly.mnemonic == "v_fma_mixhi_f16") : Field();
  return bind_results(std::move(*computation),
                      {.operand = assembly.operands.front(), .field = field, .rest = Destination::Rest::kept},
                      assembly.operands);
}

/// Makes each source the half of its operand that `high_halves` chooses.
void choose_halves(Computation& computation, unsigned high_halves, unsigned negated) {
  for (auto&& [k, source] : llvm::enumerate(computation.sources)) {
    const bool is_high = (high_halves >> k & 1) != 0;
    source.operand.is_negated = (negated >> k & 1) != 0;
    if (source.type.bytes == 2)
      source.field = half_of_word(is_high);
    else if (source.operand.kind == Operand::Kind::registers)
      source.operand = {.kind = Operand::Kind::registers,
                        .first = source.operand.first + (is_high ? 1 : 0),
                        .count = 1,
                        .is_negated = source.operand.is_negated};
    else if (is_high) // A constant has only a low half.
      source.operand = {.kind = Operand::Kind::integer, .is_negated = source.operand.is_negated};
  }
}

/// `v_pk_OP` is `v_OP` on each half of its operands.
Operation bind_packed(Assembly& assembly) {
  const std::span<const Operand> operands = assembly.operands;
  const std::string name = "v_" + assembly.mnemonic.substr(std::string_view("v_pk_").size());
  const bool clamps = assembly.take("clamp").has_value();
  const unsigned for_low = assembly.take_bits("op_sel");
  const unsigned for_high = assembly.take_bits("op_sel_hi", 0b111);
  // A move takes its low half from the first source, and its high half from the second.
  const bool is_move = name == "v_mov_b32";
  std::optional<Computation> low = find_computation(name, is_move ? operands.first(2) : operands, clamps);
  std::optional<Computation> high = find_computation(name, operands, clamps);
  if (!low || !high)
    return {};
  choose_halves(*low, for_low, assembly.take_bits("neg_lo"));
  choose_halves(*high, is_move ? for_low >> 1 : for_high, assembly.take_bits("neg_hi"));

  return [low = std::move(*low), high = std::move(*high), destination = Destination{operands.front()}](Wave& wave) {
    LaneResult result;
    LaneResult upper;
    low.run(wave, result);
    high.run(wave, upper);
    result.high = upper.low;
    if (destination.operand.count == 1)
      for (unsigned lane = 0; lane < lane_count; ++lane)
        result.low[lane] |= upper.low[lane] << 16;
    destination.write(wave, result);
  };
}

/// A move is the only instruction that the compiler puts under `s_set_gpr_idx_on`.
Operation bind_indexable_move(Operation move, const Operand& result, const Operand& source) {
  return [move = std::move(move), result, source](Wave& wave) {
    if (wave.source_index == 0 && wave.result_index == 0)
      return move(wave);
    std::array<Lanes, 2> buffer;
    Source indexed{.operand = source, .type = LaneType::of<u32>()};
    indexed.operand.first += wave.source_index;
    copy_lanes(wave.exec(), *indexed.read(wave, buffer).low, wave.vector(result.first + wave.result_index));
  };
}

} // namespace

Operation bind_vector(Assembly& assembly) {
  const std::string& name = assembly.mnemonic;
  if (name == "s_set_gpr_idx_off")
    return [](Wave& wave) { wave.source_index = wave.result_index = 0; };
  if (name == "s_set_gpr_idx_on") {
    const std::string indexed = assembly.take("gpr_idx").value_or("");
    if (indexed != "SRC0" && indexed != "DST")
      return {};
    return [index = assembly.operands.at(0), member = indexed == "DST" ? &Wave::result_index : &Wave::source_index](
               Wave& wave) { wave.*member = wave.read(index, 4) % 256; };
  }
  if (name == "v_mov_b32")
    return bind_indexable_move(bind_unpacked(assembly), assembly.operands.at(0), assembly.operands.at(1));
  if (name.starts_with("v_pk_"))
    return bind_packed(assembly);
  if (name.starts_with("v_fma_mix"))
    return bind_mixed(assembly);
  return name.starts_with("v_") ? bind_unpacked(assembly) : Operation();
}

} // namespace emulator
