// Linear expressions over integer variables.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <optional>
#include <span>

namespace ferry::prover {

using Wide = __int128;
using Variable = std::uint32_t;

/// Stands for no bound. Sums of a few of these still fit.
inline constexpr Wide infinite = Wide{1} << 120;

constexpr bool is_finite(Wide x) { return x < infinite && x > -infinite; }
constexpr Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }
constexpr Wide magnitude(Wide x) { return x < 0 ? -x : x; }

/// Divides, rounding down. The divisor must be positive.
constexpr Wide floor_div(Wide x, Wide divisor) { return (x / divisor) - (x % divisor < 0 ? 1 : 0); }

/// Returns the number that is congruent to `x` and fits a signed integer of that width.
constexpr std::int64_t wrap(Wide x, unsigned bits) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(x) << (64 - bits)) >> (64 - bits);
}

struct Interval {
  Wide low = -infinite;
  Wide high = infinite;

  bool operator==(const Interval&) const = default;
  [[nodiscard]] bool is_bounded() const { return low > -infinite && high < infinite; }
  [[nodiscard]] Interval hull(Interval other) const { return {std::min(low, other.low), std::max(high, other.high)}; }

  static Interval of_width(unsigned bits, bool is_signed) {
    const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
    return {low, low + power_of_two(bits) - 1};
  }

  friend Interval operator*(Interval a, Interval b) {
    Interval product{infinite, -infinite};
    for (const Wide x : {a.low, a.high})
      for (const Wide y : {b.low, b.high}) {
        Wide corner = 0;
        if (!a.is_bounded() || !b.is_bounded() || __builtin_mul_overflow(x, y, &corner) || !is_finite(corner))
          return {};
        product = product.hull({corner, corner});
      }
    return product;
  }
};

struct Term {
  Variable variable;
  std::int64_t coefficient;
  bool operator==(const Term&) const = default;
};

/// `constant + Σ coefficient · variable`, with the terms in the order of their variables and none of them zero.
class Form {
public:
  static constexpr std::size_t max_terms = 10;

  Form(Wide value = 0) : constant(value) {}

  static Form of(Variable variable) {
    Form form;
    form.terms_[form.size_++] = {.variable = variable, .coefficient = 1};
    return form;
  }

  [[nodiscard]] std::span<const Term> terms() const { return {terms_.data(), size_}; }
  [[nodiscard]] bool is_constant() const { return size_ == 0; }
  [[nodiscard]] bool has_terms_of(const Form& other) const { return std::ranges::equal(terms(), other.terms()); }
  bool operator==(const Form& other) const { return constant == other.constant && has_terms_of(other); }

  [[nodiscard]] std::int64_t coefficient(Variable variable) const {
    const auto found = std::ranges::find(terms(), variable, &Term::variable);
    return found != terms().end() ? found->coefficient : 0;
  }

  [[nodiscard]] bool terms_divide_by(Wide divisor) const {
    return std::ranges::all_of(terms(), [&](const Term& term) { return term.coefficient % divisor == 0; });
  }

  /// The divisor must divide every coefficient. The constant is rounded down.
  [[nodiscard]] Form divided_by(Wide divisor) const {
    assert(terms_divide_by(divisor) && "only the constant may be rounded");
    Form quotient = *this;
    for (Term& term : std::span(quotient.terms_).first(size_))
      term.coefficient = static_cast<std::int64_t>(term.coefficient / divisor);
    quotient.constant = floor_div(constant, divisor);
    return quotient;
  }

  /// Returns `*this + factor · other`, modulo 2^bits if `bits` is given, or nothing if a `Form` cannot hold that.
  [[nodiscard]] std::optional<Form> plus(const Form& other, std::int64_t factor = 1, unsigned bits = 0) const {
    Form sum;
    if (bits != 0)
      sum.constant = wrap(wrap(constant, bits) + (Wide{factor} * wrap(other.constant, bits)), bits);
    else if (__builtin_mul_overflow(other.constant, factor, &sum.constant) ||
             __builtin_add_overflow(sum.constant, constant, &sum.constant) || !is_finite(sum.constant))
      return std::nullopt;

    for (std::size_t i = 0, j = 0; i < size_ || j < other.size_;) {
      const Variable next = std::min(i < size_ ? terms_[i].variable : UINT32_MAX,
                                     j < other.size_ ? other.terms_[j].variable : UINT32_MAX);
      Wide total = i < size_ && terms_[i].variable == next ? terms_[i++].coefficient : 0;
      if (j < other.size_ && other.terms_[j].variable == next)
        total += Wide{factor} * other.terms_[j++].coefficient;
      const std::int64_t held = wrap(total, bits != 0 ? bits : 64);
      if ((bits == 0 && held != total) || (held != 0 && sum.size_ == max_terms))
        return std::nullopt;
      if (held != 0)
        sum.terms_[sum.size_++] = {.variable = next, .coefficient = held};
    }
    return sum;
  }

  [[nodiscard]] Form shifted(Wide by) const {
    Form moved = *this;
    moved.constant += by;
    return moved;
  }

  Wide constant;

private:
  std::size_t size_ = 0;
  std::array<Term, max_terms> terms_{};
};

} // namespace ferry::prover
