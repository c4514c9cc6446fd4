// The arithmetic that a wave does once for all its lanes.

#include "gpu/arithmetic.hpp"
#include "gpu/operation.hpp"
#include "gpu/violation.hpp"

#include "llvm/ADT/StringRef.h"

namespace emulator {
namespace {

/// Makes the operation from an instruction's operands, of which the result comes first if there is one.
using ScalarBinder = std::function<Operation(const std::vector<Operand>&)>;
using ScalarTable = std::map<std::string, ScalarBinder, std::less<>>;

/// A parameter of type `bool` reads `scc`, and a flag in the result sets it.
template <class Result, class... Sources> ScalarBinder scalar(Result (*function)(Sources...)) {
  using Parts = ResultParts<Result>;
  static constexpr std::size_t first = std::is_void_v<typename Parts::Value> ? 0 : 1;
  return [function](const std::vector<Operand>& operands) -> Operation {
    return [function, operands](Wave& wave) {
      std::size_t next = first;
      const auto read = [&]<class T>(std::type_identity<T>) {
        return static_cast<T>(std::is_same_v<T, bool> ? wave.scalars[reg::scc]
                                                      : wave.read(operands[next++], sizeof(T)));
      };
      const Result result = std::apply(function, std::tuple{read(std::type_identity<Sources>())...});
      if constexpr (first == 1)
        wave.write(operands[0], Parts::value(result));
      if constexpr (Parts::has_flag)
        wave.scalars[reg::scc] = Parts::flag(result) ? 1 : 0;
    };
  };
}

template <class T> Flagged<T> unless_zero(T value) { return {value, value != 0}; }

template <class T> void add_scalar_logic(ScalarTable& table) {
  using Signed = std::make_signed_t<T>;
  const std::string b = "_b" + std::to_string(bits_in<T>);
  table["s_mov" + b] = scalar(+[](T a) { return a; });
  table["s_cselect" + b] = scalar(+[](T a, T c, bool scc) { return scc ? a : c; });
  table["s_not" + b] = scalar(+[](T a) { return unless_zero<T>(~a); });
  table["s_and" + b] = scalar(+[](T a, T c) { return unless_zero<T>(a & c); });
  table["s_or" + b] = scalar(+[](T a, T c) { return unless_zero<T>(a | c); });
  table["s_xor" + b] = scalar(+[](T a, T c) { return unless_zero<T>(a ^ c); });
  table["s_andn2" + b] = scalar(+[](T a, T c) { return unless_zero<T>(a & ~c); });
  table["s_orn2" + b] = scalar(+[](T a, T c) { return unless_zero<T>(a | ~c); });
  table["s_nand" + b] = scalar(+[](T a, T c) { return unless_zero<T>(~(a & c)); });
  table["s_nor" + b] = scalar(+[](T a, T c) { return unless_zero<T>(~(a | c)); });
  table["s_xnor" + b] = scalar(+[](T a, T c) { return unless_zero<T>(~(a ^ c)); });
  table["s_lshl" + b] = scalar(+[](T a, u32 count) { return unless_zero(shift_left(a, count)); });
  table["s_lshr" + b] = scalar(+[](T a, u32 count) { return unless_zero(shift_right(a, count)); });
  table["s_ashr" + suffix_of<Signed>()] = scalar(+[](Signed a, u32 by) { return unless_zero(shift_right(a, by)); });
  table["s_bfm" + b] = scalar(+[](u32 width, u32 offset) { return shift_left(shift_left(T{1}, width) - 1, offset); });
  table["s_brev" + b] = scalar(+[](T a) { return __builtin_elementwise_bitreverse(a); });
  table["s_bcnt0_i32" + b] = scalar(+[](T a) { return unless_zero(std::popcount<T>(~a)); });
  table["s_bcnt1_i32" + b] = scalar(+[](T a) { return unless_zero(std::popcount(a)); });
  table["s_ff1_i32" + b] = scalar(lowest_one<T>);
  table["s_flbit_i32" + b] = scalar(highest_one<T>);
  table["s_bitcmp0" + b] = scalar(+[](T a, u32 bit) { return (shift_right(a, bit) & 1) == 0; });
  table["s_bitcmp1" + b] = scalar(+[](T a, u32 bit) { return (shift_right(a, bit) & 1) == 1; });
  table["s_bitset0" + b] = scalar(+[](T a, u32 bit) -> T { return a & ~shift_left(T{1}, bit); });
  table["s_bitset1" + b] = scalar(+[](T a, u32 bit) -> T { return a | shift_left(T{1}, bit); });
}

template <class T> void add_scalar_numbers(ScalarTable& table) {
  const std::string t = suffix_of<T>();
  table["s_cmp_eq" + t] = scalar(+[](T a, T b) { return a == b; });
  table["s_cmp_lg" + t] = scalar(+[](T a, T b) { return a != b; });
  table["s_bfe" + t] = scalar(+[](T a, u32 field) { return unless_zero(extract_bits(a, field, (field >> 16) & 127)); });
  if constexpr (sizeof(T) == 4) {
    table["s_cmp_lt" + t] = scalar(+[](T a, T b) { return a < b; });
    table["s_cmp_le" + t] = scalar(+[](T a, T b) { return a <= b; });
    table["s_cmp_gt" + t] = scalar(+[](T a, T b) { return a > b; });
    table["s_cmp_ge" + t] = scalar(+[](T a, T b) { return a >= b; });
    table["s_min" + t] = scalar(+[](T a, T b) { return Flagged<T>{minimum(a, b), a < b}; });
    table["s_max" + t] = scalar(+[](T a, T b) { return Flagged<T>{maximum(a, b), a > b}; });
    table["s_mul_hi" + t] = scalar(high_product<T>);
  }
}

/// The flag says that the exact result does not fit.
template <class T> Flagged<T> narrowed(i64 exact) { return {static_cast<T>(exact), static_cast<T>(exact) != exact}; }
template <unsigned Count> Flagged<u32> shift_and_add(u32 a, u32 b) { return narrowed<u32>((i64{a} << Count) + b); }

ScalarTable make_scalar_table() {
  ScalarTable table = {
      {"s_add_u32", scalar(shift_and_add<0>)},
      {"s_sub_u32", scalar(+[](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
      {"s_addc_u32", scalar(add_with_carry)},
      {"s_subb_u32", scalar(subtract_with_borrow)},
      {"s_add_i32", scalar(+[](i32 a, i32 b) { return narrowed<i32>(i64{a} + b); })},
      {"s_sub_i32", scalar(+[](i32 a, i32 b) { return narrowed<i32>(i64{a} - b); })},
      {"s_mul_i32", scalar(+[](u32 a, u32 b) { return a * b; })},
      {"s_lshl1_add_u32", scalar(shift_and_add<1>)},
      {"s_lshl2_add_u32", scalar(shift_and_add<2>)},
      {"s_lshl3_add_u32", scalar(shift_and_add<3>)},
      {"s_lshl4_add_u32", scalar(shift_and_add<4>)},
      {"s_abs_i32", scalar(+[](i32 a) { return unless_zero<u32>(std::abs(i64{a})); })},
      {"s_absdiff_i32", scalar(+[](u32 a, u32 b) { return unless_zero<u32>(std::abs(i64{static_cast<i32>(a - b)})); })},
      {"s_flbit_i32", scalar(highest_unlike_sign<i32>)},
      {"s_flbit_i32_i64", scalar(highest_unlike_sign<i64>)},
      {"s_sext_i32_i8", scalar(+[](i32 a) { return extract_bits(a, 0, 8); })},
      {"s_sext_i32_i16", scalar(+[](i32 a) { return extract_bits(a, 0, 16); })},
      {"s_pack_ll_b32_b16", scalar(+[](u32 a, u32 b) { return (a & 0xffff) | (b << 16); })},
      {"s_pack_lh_b32_b16", scalar(+[](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); })},
      {"s_pack_hh_b32_b16", scalar(+[](u32 a, u32 b) { return (a >> 16) | (b & 0xffff0000); })},
  };
  add_scalar_logic<u32>(table);
  add_scalar_logic<u64>(table);
  add_scalar_numbers<i32>(table);
  add_scalar_numbers<u32>(table);
  add_scalar_numbers<i64>(table);
  add_scalar_numbers<u64>(table);
  return table;
}

Operation bind_plain_scalar(std::string_view name, const std::vector<Operand>& operands) {
  static const ScalarTable table = make_scalar_table();
  const auto found = table.find(name);
  return found != table.end() ? found->second(operands) : Operation();
}

/// `s_OP_saveexec_b64 d, s` is `s_OP_b64 exec, s, exec`, and gives `d` the old mask.
Operation bind_saveexec(const std::string& logic, const std::vector<Operand>& operands) {
  const Operand exec = Operand::of_registers(reg::exec, 2);
  const Operation update = bind_plain_scalar(logic + "_b64", {exec, operands.at(1), exec});
  if (!update)
    return {};
  return [update, saved = operands[0]](Wave& wave) {
    const u64 before = wave.exec();
    update(wave);
    wave.write(saved, before);
  };
}

/// A move that adds `m0` to the number of one of its registers.
Operation bind_relative_move(const std::vector<Operand>& operands, std::size_t indexed) {
  return [operands, indexed](Wave& wave) {
    std::array moved = {operands[0], operands[1]};
    moved.at(indexed).first += wave.scalars[reg::m0];
    if (moved.at(indexed).first >= reg::exec)
      throw Violation("the index in m0 is outside the scalar registers");
    wave.write(moved[0], wave.read(moved[1], 4 * moved[0].count));
  };
}

} // namespace

Operation bind_scalar(Assembly& assembly) {
  std::string name = assembly.mnemonic;
  std::vector<Operand> operands = assembly.operands;
  if (llvm::StringRef logic = name; logic.consume_back("_saveexec_b64"))
    return bind_saveexec(logic.str(), operands);
  if (name.starts_with("s_movrel"))
    return bind_relative_move(operands, name.starts_with("s_movrels") ? 1 : 0);

  // These use their result as their first source too.
  if (name.starts_with("s_addk") || name.starts_with("s_mulk") || name.starts_with("s_bitset"))
    operands.insert(operands.begin(), assembly.operands.at(0));
  // With a `k`, as in `s_movk_i32`, the last operand is a constant of 16 bits.
  if (constexpr std::size_t k = 5; name.find("k_") == k && !name.starts_with("s_pack")) {
    if (name.ends_with("_i32"))
      operands.back().integer = static_cast<i16>(operands.back().integer);
    name = name == "s_movk_i32" ? "s_mov_b32" : name.erase(k, 1);
  }
  return bind_plain_scalar(name, operands);
}

} // namespace emulator
