// Evaluates a summary's nodes for the quick proof. It handles values that are affine in the indices and loop counters,
// over a *box*: a range for each of those variables, with no relations among them. That much of the evaluator's work
// takes one pass of 64-bit arithmetic.
//
// A quotient, a remainder or a mask is affine too, once an index has been split into *digits*: with `i = 8 q + r`,
// `i / 8` is `q`, and `i % 8` is `r`.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

/// A box's variables are the indices, a counter for each loop, and then the digits that were split off the indices.
inline constexpr std::size_t max_box_variables = 10;

struct Bounds {
  std::int64_t low, high;

  /// Whether both bounds fit a signed integer of that width.
  [[nodiscard]] bool fit(unsigned bits) const {
    return bits == 64 || (wrap(low, bits) == low && wrap(high, bits) == high);
  }
};

using Box = std::array<Bounds, max_box_variables>;

/// `constant + Σ coefficient · variable`, modulo its node's width.
struct Affine {
  /// Only a `known` value has a form. One that is `on_data` comes from memory, so the full prover knows no more of it.
  enum class Kind : std::uint8_t { known, on_data, too_hard };

  std::int64_t constant;
  std::array<std::int64_t, max_box_variables> coefficients;
  /// One bit for each `zext` or `sext` in the value. The form is right only where their operands have not wrapped.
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
  [[nodiscard]] bool is_counter(std::size_t variable) const {
    return variable - question_.rank < question_.summary.loops.size();
  }
  /// Whether the variable is a part of an index that has been split.
  [[nodiscard]] bool is_digit(std::size_t variable) const { return (digits_ >> variable) % 2 != 0; }
  /// Has each of the launch's indices once, and no bound on the counters.
  [[nodiscard]] const Box& whole() const { return whole_; }
  const Affine& operator[](std::uint32_t node) const { return values_[node]; }

  /// Returns the bounds of the node's value, read as signed. Returns nothing unless its form equals that value
  /// throughout the box.
  [[nodiscard]] std::optional<Bounds> exactly(std::uint32_t node, const Box& box) const {
    const Affine& form = values_[node];
    if (form.is_constant)
      return Bounds{form.constant, form.constant};
    if (form.kind != Affine::Kind::known || (form.provisos != 0 && !hold(form.provisos, box)))
      return std::nullopt;
    const std::optional<Bounds> range = bounds(form, box);
    return range && range->fit(question_.summary.nodes[node].bits) ? range : std::nullopt;
  }

  /// Returns the bounds of the form over the box, or nothing if the sum overflows.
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

  /// Returns `a - b`, of which only the constant and the coefficients are set, or nothing if one of them overflows.
  [[nodiscard]] std::optional<Affine> difference(const Affine& a, const Affine& b) const;

private:
  static constexpr std::size_t max_nodes = 256, max_provisos = 64;

  [[nodiscard]] bool hold(std::uint64_t provisos, const Box& box) const;
  void compute(const abi::Node& node, Affine& value);
  /// These two leave `value` as it is if it has no affine form.
  void compute_operation(const abi::Node& node, Affine& value);
  void widen(const abi::Node& node, Affine& value);
  void take_digits(const abi::Node& node, Affine& value);
  struct Division {
    Affine quotient, remainder;
  };
  /// The numerator must be exact, and must not be negative.
  std::optional<Division> divide(Affine numerator, std::int64_t divisor);
  bool split(std::size_t variable, std::int64_t base, Affine& also);
  static void set_constant(Affine& value, std::int64_t number);
  static void set_variable(Affine& value, std::size_t variable);
  void combine(Affine& value, const Affine& a, std::int64_t times, const Affine& b, std::int64_t b_times,
               unsigned bits) const;

  const Question& question_;
  std::size_t variables_;
  unsigned digits_ = 0;
  Box whole_;
  std::array<Affine, abi::max_rank> indices_;
  std::array<Affine, max_nodes> values_;
  std::size_t computed_ = 0;
  std::array<const abi::Node*, max_provisos> widenings_;
  std::size_t widening_count_ = 0;
};

} // namespace ferry::prover
