// What each vector instruction computes, apart from where its operands come from and where its result goes.
#pragma once

#include "gpu/arithmetic.hpp"

#include <map>
#include <span>
#include <vector>

namespace emulator {

/// One operand's value in each lane. `high` is used only for 64 bits.
struct LaneSource {
  const Lanes *low, *high;
};

struct LaneResult {
  Lanes low, high, flag;
};

struct LaneType {
  unsigned bytes; ///< Zero for no value. One for a flag, which is a bit of a scalar mask.
  bool is_floating;

  template <class T> static constexpr LaneType of() {
    if constexpr (std::is_void_v<T>)
      return {};
    else
      return {sizeof(T), is_real<T>};
  }
};

struct LaneFunction {
  void (*compute)(const LaneSource* sources, LaneResult& result);
  LaneType value;
  bool has_flag;
  std::vector<LaneType> sources;
};

/// By mnemonic. An instruction on integers that `clamp` changes is listed again with that word after it.
using LaneFunctions = std::map<std::string, LaneFunction, std::less<>>;
void add_integer_functions(LaneFunctions& table);
void add_floating_functions(LaneFunctions& table);

template <auto Function, class Signature> struct OverLanes;
template <auto Function, class Result, class... Sources> struct OverLanes<Function, Result (*)(Sources...)> {
  using Parts = ResultParts<Result>;
  using Value = Parts::Value;

  template <class T> static T get(const LaneSource& source, unsigned lane) {
    if constexpr (std::is_same_v<T, bool>)
      return (*source.low)[lane] != 0;
    else
      return from_bits<T>((*source.low)[lane] | (sizeof(T) == 8 ? u64{(*source.high)[lane]} << 32 : 0));
  }

  template <std::size_t... K> static void compute(const LaneSource* sources, LaneResult& __restrict out) {
#pragma clang loop unroll(disable) interleave(disable)
    for (unsigned lane = 0; lane < lane_count; ++lane) {
      const Result result = Function(get<Sources>(sources[K], lane)...);
      if constexpr (!std::is_void_v<Value>) {
        const u64 bits = to_bits(Parts::value(result));
        out.low[lane] = static_cast<u32>(bits);
        if constexpr (sizeof(Value) == 8)
          out.high[lane] = bits >> 32;
      }
      if constexpr (Parts::has_flag)
        out.flag[lane] = Parts::flag(result) ? 1 : 0;
    }
  }

  template <std::size_t... K> static LaneFunction describe(std::index_sequence<K...>) {
    return {compute<K...>, LaneType::of<Value>(), Parts::has_flag, {LaneType::of<Sources>()...}};
  }
  static LaneFunction describe() { return describe(std::index_sequence_for<Sources...>()); }
};

/// Adds a function of one lane's sources. Its types say how the operands are read, and which results there are.
template <auto Function> void define(LaneFunctions& table, const std::string& name) {
  table[name] = OverLanes<Function, decltype(+Function)>::describe();
}

/// Adds the comparisons that integers and floating-point numbers spell alike, and the functions that choose by them.
template <class T> void add_orderings(LaneFunctions& table) {
  const std::string t = suffix_of<T>();
  define<[](T a, T b) { return a == b; }>(table, "v_cmp_eq" + t);
  define<[](T a, T b) { return a != b; }>(table, (is_real<T> ? "v_cmp_neq" : "v_cmp_ne") + t);
  define<[](T a, T b) { return a < b; }>(table, "v_cmp_lt" + t);
  define<[](T a, T b) { return a <= b; }>(table, "v_cmp_le" + t);
  define<[](T a, T b) { return a > b; }>(table, "v_cmp_gt" + t);
  define<[](T a, T b) { return a >= b; }>(table, "v_cmp_ge" + t);
  if constexpr (is_real<T> || sizeof(T) < 8) {
    define<minimum<T>>(table, "v_min" + t);
    define<maximum<T>>(table, "v_max" + t);
  }
  if constexpr (sizeof(T) < 8) {
    define<[](T a, T b, T c) { return minimum(minimum(a, b), c); }>(table, "v_min3" + t);
    define<[](T a, T b, T c) { return maximum(maximum(a, b), c); }>(table, "v_max3" + t);
    define<[](T a, T b, T c) {
      if constexpr (is_real<T>)
        if (__builtin_isunordered(a, b) || __builtin_isnan(c))
          return minimum(minimum(a, b), c);
      return maximum(minimum(a, b), minimum(maximum(a, b), c));
    }>(table, "v_med3" + t);
  }
}

} // namespace emulator
