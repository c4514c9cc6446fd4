#include "prover/boxes.hpp"

#include "prover/arithmetic.hpp"

#include <bit>
#include <cassert>

namespace ferry::prover {
namespace {

using abi::Op;
using Kind = Affine::Kind;

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the arrays would take longer than the proof.
BoxValues::BoxValues(const Question& question)
    : question_(question), variables_(question.rank + question.summary.loops.size()) {
  assert(suits(question) && "the arrays have room for the nodes and the variables");
  whole_.fill({.low = 0, .high = std::int64_t{1} << 62});
  for (std::size_t d = 0; d < question.rank; ++d) {
    whole_[d] = {.low = question.domain.begin[d], .high = question.domain.end[d] - 1};
    set_variable(indices_[d], d);
  }
  for (; computed_ < question.summary.nodes.size(); ++computed_)
    compute(question.summary.nodes[computed_], values_[computed_]);
}

void BoxValues::set_constant(Affine& value, std::int64_t number) {
  value = {.constant = number, .coefficients = {}, .provisos = 0, .kind = Kind::known, .is_constant = true};
}

void BoxValues::set_variable(Affine& value, std::size_t variable) {
  set_constant(value, 0);
  value.is_constant = false;
  value.coefficients[variable] = 1;
}

void BoxValues::combine(Affine& value, const Affine& a, std::int64_t times, const Affine& b, std::int64_t b_times,
                        unsigned bits) const {
  const auto sum = [&](std::int64_t x, std::int64_t y) { return wrap((Wide{x} * times) + (Wide{y} * b_times), bits); };
  set_constant(value, sum(a.constant, b.constant));
  value.provisos = a.provisos | b.provisos;
  value.is_constant = a.is_constant && b.is_constant;
  for (std::size_t k = 0; k < variables_; ++k)
    value.coefficients[k] = sum(a.coefficients[k], b.coefficients[k]);
}

void BoxValues::compute(const abi::Node& node, Affine& value) {
  value.kind = Kind::too_hard;
  value.is_constant = false;
  switch (node.op) {
  case Op::constant:
  case Op::input:
    return set_constant(value, wrap(node.op == Op::input ? question_.inputs[node.number] : node.number, node.bits));
  case Op::index:
    value = indices_[node.number];
    return;
  case Op::counter:
    for (std::size_t loop = 0; loop < question_.summary.loops.size(); ++loop)
      if (&values_[question_.summary.loops[loop].counter] == &value)
        set_variable(value, question_.rank + loop);
    return;
  case Op::opaque:
  case Op::load:
    value.kind = Kind::on_data;
    return;
  default:
    return compute_operation(node, value);
  }
}

void BoxValues::compute_operation(const abi::Node& node, Affine& value) {
  const Affine& a = values_[node.a];
  const Affine& b = abi::operand_count(node.op) > 1 ? values_[node.b] : a;
  const unsigned operand_bits = question_.summary.nodes[node.a].bits;
  if (node.op == Op::select) {
    if (a.is_constant)
      value = a.constant != 0 ? b : values_[node.c];
  } else if (a.kind != Kind::known || b.kind != Kind::known) {
    // Other operations stay `too_hard`: a mask or a remainder bounds even a value from memory, as the evaluator can
    // see.
    if (node.op <= Op::mul || node.op == Op::shl)
      value.kind = std::max(a.kind, b.kind);
  } else if (node.op == Op::trunc) {
    combine(value, a, 1, a, 0, node.bits);
  } else if (node.op == Op::zext || node.op == Op::sext) {
    widen(node, value);
  } else if (node.op == Op::add || node.op == Op::sub) {
    combine(value, a, 1, b, node.op == Op::add ? 1 : -1, node.bits);
  } else if (node.op == Op::mul && (a.is_constant || b.is_constant)) {
    combine(value, a, a.is_constant ? 0 : b.constant, b, a.is_constant ? a.constant : 0, node.bits);
  } else if (node.op == Op::shl && b.is_constant && as_unsigned(b.constant, node.bits) < node.bits) {
    combine(value, a, wrap(power_of_two(as_unsigned(b.constant, node.bits)), 64), b, 0, node.bits);
  } else if (a.is_constant && b.is_constant) {
    if (const std::optional<std::int64_t> folded = apply(node, operand_bits, a.constant, b.constant, 0))
      set_constant(value, *folded);
  } else if (node.op <= Op::bit_xor && node.op != Op::shl && (a.is_constant || b.is_constant)) {
    take_digits(node, value);
  }
}

void BoxValues::take_digits(const abi::Node& node, Affine& value) {
  const bool is_bitwise = node.op >= Op::bit_and;
  const auto [id, other] =
      is_bitwise && values_[node.a].is_constant ? std::pair(node.b, node.a) : std::pair(node.a, node.b);
  const std::int64_t number = values_[other].constant;
  const std::optional<Bounds> range = exactly(id, whole_);
  const bool is_shift = node.op == Op::lshr || node.op == Op::ashr;
  if (!values_[other].is_constant || !range || range->low < 0 ||
      (is_shift && as_unsigned(number, 64) >= node.bits - 1U))
    return;
  if (!is_bitwise) {
    if (const std::optional<Division> parts = divide(values_[id], is_shift ? std::int64_t{1} << number : number))
      value = node.op == Op::urem || node.op == Op::srem ? parts->remainder : parts->quotient;
    return;
  }

  // If the mask's ones lie in one run, `x & mask` is `x % above - x % lowest`. Bits that `x` cannot have do not count.
  const std::uint64_t possible = std::bit_ceil(static_cast<std::uint64_t>(range->high) + 1) - 1;
  const std::uint64_t mask = static_cast<std::uint64_t>(number) & possible;
  const std::uint64_t lowest = mask != 0 ? mask & -mask : 1;
  const auto above = static_cast<std::int64_t>(mask + lowest);
  // A split outdates the results of earlier divisions, so the first one only prepares for the last.
  if (!std::has_single_bit(mask + lowest) || !divide(values_[id], static_cast<std::int64_t>(lowest)))
    return;
  const std::optional<Division> upper = divide(values_[id], above);
  const std::size_t variables_of_upper = variables_;
  const std::optional<Division> lower = divide(values_[id], static_cast<std::int64_t>(lowest));
  if (!upper || !lower || variables_ != variables_of_upper)
    return;
  Affine both; // NOLINT(cppcoreguidelines-pro-type-member-init): `combine` sets it.
  combine(both, upper->remainder, 1, lower->remainder, -1, node.bits);
  // a | b is a + b - (a & b), and a ^ b is a + b - 2 (a & b).
  const std::int64_t overlaps = node.op == Op::bit_or ? -1 : -2;
  combine(value, values_[id], node.op == Op::bit_and ? 0 : 1, both, node.op == Op::bit_and ? 1 : overlaps, node.bits);
  value.constant = wrap(Wide{value.constant} + (node.op == Op::bit_and ? 0 : number), node.bits);
}

std::optional<BoxValues::Division> BoxValues::divide(Affine numerator, std::int64_t divisor) {
  while (divisor > 0) {
    Division parts{.quotient = numerator, .remainder = numerator};
    std::size_t largest = 0;
    for (std::size_t k = 0; k < variables_; ++k) {
      const std::int64_t coefficient = numerator.coefficients[k];
      const bool divides = coefficient % divisor == 0;
      parts.quotient.coefficients[k] = divides ? coefficient / divisor : 0;
      parts.remainder.coefficients[k] = divides ? 0 : coefficient;
      largest = parts.remainder.coefficients[k] > parts.remainder.coefficients[largest] ? k : largest;
    }
    const std::optional<Bounds> rest = bounds(parts.remainder, whole_);
    if (!rest || rest->low < 0)
      break;
    if (rest->low / divisor == rest->high / divisor) {
      parts.quotient.constant = rest->low / divisor;
      parts.remainder.constant = wrap(Wide{numerator.constant} - (Wide{parts.quotient.constant} * divisor), 64);
      return parts;
    }
    const std::int64_t weight = parts.remainder.coefficients[largest];
    if (weight <= 0 || divisor % weight != 0 || !split(largest, divisor / weight, numerator))
      break;
  }
  return std::nullopt;
}

/// Leaves the variable its first `base` values, and adds one that counts in multiples of those. Returns false unless
/// the two then make up just the values that it had.
bool BoxValues::split(std::size_t variable, std::int64_t base, Affine& also) {
  Bounds& range = whole_[variable];
  const Wide count = Wide{range.high} - range.low + 1;
  if (variables_ == max_box_variables || is_counter(variable) || count > INT64_MAX || count <= base ||
      static_cast<std::int64_t>(count) % base != 0)
    return false;
  // A coefficient that wrapped would differ from its copy in a wider value, for which the proviso would then say
  // nothing.
  for (std::size_t id = 0; id < computed_; ++id)
    if (const Wide product = values_[id].kind == Kind::known ? Wide{values_[id].coefficients[variable]} * base : 0;
        product != wrap(product, question_.summary.nodes[id].bits))
      return false;
  digits_ |= (1U << variable) | (1U << variables_);
  range.high = range.low + (base - 1);
  whole_[variables_] = {.low = 0, .high = (static_cast<std::int64_t>(count) / base) - 1};
  for (std::size_t id = 0; id < computed_; ++id)
    if (Affine& earlier = values_[id]; earlier.kind == Kind::known)
      earlier.coefficients[variables_] = earlier.coefficients[variable] * base;
  for (Affine& index : std::span(indices_).first(question_.rank))
    index.coefficients[variables_] = index.coefficients[variable] * base;
  also.coefficients[variables_++] = also.coefficients[variable] * base;
  return true;
}

void BoxValues::widen(const abi::Node& node, Affine& value) {
  const Affine& narrow = values_[node.a];
  if (narrow.is_constant) {
    const unsigned bits = question_.summary.nodes[node.a].bits;
    set_constant(value, node.op == Op::sext ? narrow.constant : wrap(as_unsigned(narrow.constant, bits), 64));
  } else if (widening_count_ < max_provisos) {
    value = narrow;
    value.provisos |= std::uint64_t{1} << widening_count_;
    widenings_[widening_count_++] = &node;
  }
}

bool BoxValues::hold(std::uint64_t provisos, const Box& box) const {
  for (; provisos != 0; provisos &= provisos - 1) {
    const abi::Node& widening = *widenings_[std::countr_zero(provisos)];
    const std::optional<Bounds> narrow = bounds(values_[widening.a], box);
    if (!narrow || !narrow->fit(question_.summary.nodes[widening.a].bits) ||
        (widening.op == Op::zext && narrow->low < 0))
      return false;
  }
  return true;
}

std::optional<Affine> BoxValues::difference(const Affine& a, const Affine& b) const {
  Affine gap = a;
  bool overflows = __builtin_sub_overflow(a.constant, b.constant, &gap.constant);
  for (std::size_t k = 0; k < variables_; ++k)
    overflows |= __builtin_sub_overflow(a.coefficients[k], b.coefficients[k], &gap.coefficients[k]);
  return overflows ? std::nullopt : std::optional(gap);
}

} // namespace ferry::prover
