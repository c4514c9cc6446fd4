// A summary's values where each is affine in the indices and loop counters, and each of those has a range of its own.
// It is what the evaluator does, in 64 bits, in one pass, and with no relations among the variables.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

/// The indices, and then a counter for each loop.
inline constexpr std::size_t max_box_variables = 8;

struct Bounds {
  std::int64_t low, high;

  /// A signed integer of that width.
  [[nodiscard]] bool fit(unsigned bits) const {
    return bits == 64 || (wrap(low, bits) == low && wrap(high, bits) == high);
  }
};

using Box = std::array<Bounds, max_box_variables>;

/// `constant + Σ coefficient · variable`, modulo its node's width.
struct Affine {
  enum class Kind : std::uint8_t { known, on_data, too_hard };

  std::int64_t constant;
  std::array<std::int64_t, max_box_variables> coefficients;
  /// A bit for each of the widenings within it, which hold only while what they widen has not wrapped.
  std::uint64_t provisos;
  Kind kind;
  bool is_constant;
};

class BoxValues {
public:
  static bool suits(const Question& question) {
    return question.summary.nodes.size() <= max_nodes &&
           question.rank + question.summary.loops.size() <= max_box_variables;
  }

  explicit BoxValues(const Question& question);

  [[nodiscard]] std::size_t variables() const { return variables_; }
  const Affine& operator[](std::uint32_t node) const { return values_[node]; }

  /// Of the node's value, read as signed. Nothing unless its form equals that throughout the box.
  [[nodiscard]] std::optional<Bounds> exactly(std::uint32_t node, const Box& box) const {
    const Affine& form = values_[node];
    if (form.is_constant)
      return Bounds{form.constant, form.constant};
    if (form.kind != Affine::Kind::known || (form.provisos != 0 && !hold(form.provisos, box)))
      return std::nullopt;
    const std::optional<Bounds> range = bounds(form, box);
    return range && range->fit(question_.summary.nodes[node].bits) ? range : std::nullopt;
  }

  /// Nothing if the sum overflows.
  [[nodiscard]] std::optional<Bounds> bounds(const Affine& form, const Box& box) const {
    Bounds sum{form.constant, form.constant};
    for (std::size_t k = 0; k < variables_; ++k) {
      std::int64_t first = 0;
      std::int64_t last = 0;
      if (__builtin_mul_overflow(form.coefficients[k], box[k].low, &first) ||
          __builtin_mul_overflow(form.coefficients[k], box[k].high, &last) ||
          __builtin_add_overflow(sum.low, std::min(first, last), &sum.low) ||
          __builtin_add_overflow(sum.high, std::max(first, last), &sum.high))
        return std::nullopt;
    }
    return sum;
  }

  /// `a - b`, of which only the constant and the coefficients are set. Nothing if one of them overflows.
  [[nodiscard]] std::optional<Affine> difference(const Affine& a, const Affine& b) const;

private:
  static constexpr std::size_t max_nodes = 256, max_provisos = 64;

  [[nodiscard]] bool hold(std::uint64_t provisos, const Box& box) const;
  void compute(const abi::Node& node, Affine& value);
  /// Both leave `value` as it is where it has no affine form.
  void compute_operation(const abi::Node& node, Affine& value);
  void widen(const abi::Node& node, Affine& value);
  static void set_constant(Affine& value, std::int64_t number);
  void combine(Affine& value, const Affine& a, std::int64_t times, const Affine& b, std::int64_t b_times,
               unsigned bits) const;

  const Question& question_;
  std::size_t variables_;
  std::array<Affine, max_nodes> values_;
  std::array<const abi::Node*, max_provisos> widenings_;
  std::size_t widening_count_ = 0;
};

} // namespace ferry::prover
