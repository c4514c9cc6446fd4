#include "prover/boxes.hpp"

#include <bit>
#include <cassert>

namespace ferry::prover {
namespace {

using abi::Op;
using Kind = Affine::Kind;

std::uint64_t as_unsigned(std::int64_t number, unsigned bits) {
  return static_cast<std::uint64_t>(number) & (UINT64_MAX >> (64 - bits));
}

/// Applies an operation to two constants of that width. Returns nothing where the result is undefined.
std::optional<Wide> fold(Op op, std::int64_t a, std::int64_t b, unsigned bits) {
  const std::uint64_t left = as_unsigned(a, bits);
  const std::uint64_t right = as_unsigned(b, bits);
  if ((op >= Op::udiv && op <= Op::srem && (b == 0 || b == -1)) || (op >= Op::shl && op <= Op::ashr && right >= bits))
    return std::nullopt;
  switch (op) {
  case Op::udiv:
    return left / right;
  case Op::sdiv:
    return a / b;
  case Op::urem:
    return left % right;
  case Op::srem:
    return a % b;
  case Op::lshr:
    return left >> right;
  case Op::ashr:
    return a >> right;
  case Op::bit_and:
    return a & b;
  case Op::bit_or:
    return a | b;
  case Op::bit_xor:
    return a ^ b;
  case Op::eq:
    return a == b;
  case Op::ult:
    return left < right;
  case Op::slt:
    return a < b;
  default:
    return std::nullopt;
  }
}

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the arrays would take longer than the proof.
BoxValues::BoxValues(const Question& question)
    : question_(question), variables_(question.rank + question.summary.loops.size()) {
  assert(suits(question) && "the arrays have room for the nodes and the variables");
  Affine* value = values_.data();
  for (const abi::Node& node : question.summary.nodes)
    compute(node, *value++);
}

void BoxValues::set_constant(Affine& value, std::int64_t number) {
  value = {.constant = number, .coefficients = {}, .provisos = 0, .kind = Kind::known, .is_constant = true};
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
  const auto set_variable = [&](std::size_t variable) {
    set_constant(value, 0);
    value.is_constant = false;
    value.coefficients[variable] = 1;
  };
  value.kind = Kind::too_hard;
  value.is_constant = false;
  switch (node.op) {
  case Op::constant:
  case Op::input:
    return set_constant(value, wrap(node.op == Op::input ? question_.inputs[node.number] : node.number, node.bits));
  case Op::index:
    return set_variable(node.number);
  case Op::counter:
    for (std::size_t loop = 0; loop < question_.summary.loops.size(); ++loop)
      if (&values_[question_.summary.loops[loop].counter] == &value)
        set_variable(question_.rank + loop);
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
    if (const std::optional<Wide> folded = fold(node.op, a.constant, b.constant, operand_bits))
      set_constant(value, wrap(*folded, node.bits));
  }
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
