#include "prover/evaluator.hpp"

#include <bit>
#include <numeric>

namespace ferry::prover {

using abi::Op;

namespace {

constexpr std::size_t readings = 3;

std::int64_t low_word(Wide x) { return wrap(x, 64); }

/// Returns the least power of two above a number that is not negative and fits 64 bits.
Wide power_above(Wide x) { return power_of_two(std::bit_width(static_cast<std::uint64_t>(x))); }

} // namespace

Evaluator::Evaluator(const Question& question)
    : question_(question), summary_(question.summary), cache_positions_(readings * summary_.nodes.size()) {
  cached_.reserve(summary_.nodes.size());
  // How far each index's variable goes. It depends on the parameters if the size of its dimension does.
  std::array<Form, abi::max_rank> lasts;
  for (std::size_t d = 0; d < rank(); ++d) {
    const std::size_t position = question.position_of_begin(d);
    const Form end = given(position + 1, question.domain.end[d]).shifted(first_index(d) - 1);
    lasts[d] = end.plus(given(position, question.domain.begin[d]), -1).value_or(Form(INT64_MAX));
    Wide most = lasts[d].constant;
    for (const auto& [variable, slope] : lasts[d].terms())
      most += (question.launches->directions[variable - parameter(0)].range * Interval{slope, slope}).high;
    known_.add_variable({first_index(d), most}, true);
  }
  for (std::size_t p = 0; p < parameters(); ++p)
    known_.add_variable(question.launches->directions[p].range, true);
  for (Variable d = 0; d < rank(); ++d)
    if (const std::optional<Form> room = lasts[d].plus(Form::of(d), -1))
      known_.require(*room);
}

std::vector<Form> Evaluator::with_indices(std::initializer_list<Form> forms) const {
  std::vector<Form> all;
  all.reserve(forms.size() + rank());
  all.assign(forms);
  for (Variable dimension = 0; dimension < rank(); ++dimension)
    all.push_back(Form::of(dimension));
  return all;
}

void Evaluator::rewind(const Mark& to) {
  known_.rewind(to.knowledge);
  for (; cached_.size() > to.cached; cached_.pop_back())
    cache_positions_[cached_.back().first] = 0;
  divisions_.erase(divisions_.begin() + static_cast<std::ptrdiff_t>(to.divisions), divisions_.end());
}

const Form* Evaluator::recall(NodeId id, Reading reading) const {
  const std::uint32_t position = cache_positions_[(readings * id) + static_cast<std::size_t>(reading)];
  return position != 0 ? &cached_[position - 1].second : nullptr;
}

Form Evaluator::remember(NodeId id, Reading reading, const Form& form) {
  const std::size_t slot = (readings * id) + static_cast<std::size_t>(reading);
  cached_.emplace_back(slot, form);
  cache_positions_[slot] = static_cast<std::uint32_t>(cached_.size());
  return form;
}

Form Evaluator::congruent(NodeId id) {
  if (const Form* known = recall(id, Reading::congruent))
    return *known;
  const unsigned bits = node(id).bits;
  const std::optional<Form> form = compute(id);
  return remember(id, Reading::congruent, form ? *form : unknown(Interval::of_width(bits, bits > 1)));
}

/// Shifts a form by a multiple of 2^bits into the range of that integer type. Returns nothing if no one shift does so.
std::optional<Form> Evaluator::within(const Form& form, unsigned bits, bool is_signed) const {
  const Interval of_type = Interval::of_width(bits, is_signed);
  const auto shifted_into_type = [&](Interval range) -> std::optional<Form> {
    const Wide periods = (range.low - of_type.low) >> bits;
    if (!range.is_bounded() || (range.high - of_type.low) >> bits != periods)
      return std::nullopt;
    return form.shifted(-periods * power_of_two(bits));
  };
  const std::optional<Form> quick = shifted_into_type(known_.estimate(form));
  return quick ? quick : shifted_into_type(known_.bounds(form));
}

Form Evaluator::value(NodeId id, bool is_signed) {
  const Reading reading = is_signed ? Reading::as_signed : Reading::as_unsigned;
  if (const Form* known = recall(id, reading))
    return *known;
  const Form form = congruent(id);
  const std::optional<Form> exact = within(form, node(id).bits, is_signed);
  return remember(id, reading, exact ? *exact : unknown(Interval::of_width(node(id).bits, is_signed)));
}

Form Evaluator::offset_among_aliases(const abi::Access& access) {
  const Form offset = value(access.offset, true);
  if (question_.aliases.empty())
    return offset;
  const std::optional<Form> sum =
      offset.plus(given(question_.position_of_shift(access.leaf), question_.aliases[access.leaf].shift));
  return sum ? *sum : unknown(Interval::of_width(66, true));
}

std::optional<Form> Evaluator::compute(NodeId id) {
  const abi::Node& n = node(id);
  if (n.bits == 1 && n.op >= Op::bit_and) {
    const bool may_hold = is_possible({id, true});
    return may_hold && is_possible({id, false}) ? std::nullopt : std::optional(Form(may_hold ? 1 : 0));
  }
  switch (n.op) {
  case Op::constant:
    return Form(n.number);
  case Op::input:
    return Form().plus(given(n.number, question_.inputs[n.number]), 1, n.bits);
  case Op::index:
    return given(question_.position_of_begin(n.number), question_.domain.begin[n.number])
        .shifted(-first_index(n.number))
        .plus(Form::of(static_cast<Variable>(n.number)));
  case Op::trunc:
    return Form().plus(congruent(n.a), 1, n.bits);
  case Op::zext:
  case Op::sext:
    return value(n.a, n.op == Op::sext);
  case Op::add:
  case Op::sub: {
    const Form left = congruent(n.a);
    return left.plus(congruent(n.b), n.op == Op::add ? 1 : -1, n.bits);
  }
  case Op::mul:
  case Op::shl:
    return multiply(n);
  case Op::udiv:
  case Op::sdiv:
  case Op::urem:
  case Op::srem:
  case Op::lshr:
  case Op::ashr:
    return divide(n);
  case Op::bit_and:
  case Op::bit_or:
  case Op::bit_xor:
    return bitwise(n);
  case Op::select:
    return choose(n);
  case Op::counter:
    return final_count(id);
  case Op::load:
    return question_.measure != nullptr ? std::optional(loaded(n)) : std::nullopt;
  default:
    return std::nullopt;
  }
}

Form Evaluator::loaded(const abi::Node& load) {
  const Form offset = value(load.a, true);
  const Interval starts = known_.bounds(offset);
  std::int64_t stride = 0;
  for (const Term& term : offset.terms())
    stride = term.coefficient == INT64_MIN ? 1 : std::gcd(stride, term.coefficient);
  stride = std::max<std::int64_t>(stride, 1);
  // Rounding keeps the first offset one that the load can have.
  const Wide low = std::max<Wide>(starts.low, stride - Usage::Run::far);
  const Wide first = offset.constant - (floor_div(offset.constant - low, stride) * stride);
  const Interval range = (*question_.measure)({.leaf = static_cast<std::uint32_t>(load.number),
                                               .bytes = Usage::Run::of(first, starts.high + (load.bits / 8)),
                                               .stride = stride,
                                               .bits = load.bits});
  return range.low == range.high ? Form(range.low) : unknown(range);
}

std::optional<Form> Evaluator::multiply(const abi::Node& product) {
  const Form left = congruent(product.a);
  const Form right = congruent(product.b);
  if (product.op == Op::shl) {
    if (!right.is_constant() || right.constant < 0 || right.constant >= Wide{product.bits})
      return std::nullopt;
    return Form().plus(left, low_word(power_of_two(static_cast<unsigned>(right.constant))), product.bits);
  }
  if (left.is_constant() || right.is_constant())
    return Form().plus(left.is_constant() ? right : left, low_word((left.is_constant() ? left : right).constant),
                       product.bits);
  const Interval range = known_.bounds(left) * known_.bounds(right);
  return range.is_bounded() ? std::optional(unknown(range)) : std::nullopt;
}

std::optional<Evaluator::Division> Evaluator::floor_divide(const Form& numerator, Wide divisor) {
  for (const Division& earlier : divisions_)
    if (earlier.divisor == divisor && earlier.numerator == numerator)
      return earlier;
  if (const std::optional<Division> chained = divide_further(numerator, divisor))
    return chained;
  Division result{.numerator = numerator, .divisor = divisor};
  if (numerator.terms_divide_by(divisor)) {
    result.quotient = numerator.divided_by(divisor);
    result.remainder = numerator.constant - (divisor * result.quotient.constant);
    return result;
  }
  const Interval range = known_.bounds(numerator);
  if (!range.is_bounded() || divisor > INT64_MAX)
    return std::nullopt;
  const Interval quotients{floor_div(range.low, divisor), floor_div(range.high, divisor)};
  if (quotients.low == quotients.high) {
    result.quotient = quotients.low;
    result.remainder = numerator.shifted(-divisor * quotients.low);
    return result;
  }

  const bool is_faithful = known_.is_faithful(numerator);
  result.quotient = Form::of(known_.add_variable(quotients, is_faithful));
  result.remainder = Form::of(known_.add_variable({0, divisor - 1}, is_faithful));
  return relate(result) ? std::optional(divisions_.emplace_back(result)) : std::nullopt;
}

/// Builds on an earlier division of the same number, if one divisor divides the other. So `i % 4`, `i / 4 % 3` and
/// `i / 12` become the digits of one number, and need no further relations.
std::optional<Evaluator::Division> Evaluator::divide_further(const Form& numerator, Wide divisor) {
  const auto earlier = std::ranges::find_if(divisions_, [&](const Division& some) {
    return some.numerator == numerator && (divisor % some.divisor == 0 || some.divisor % divisor == 0);
  });
  if (earlier == divisions_.end() || divisor > INT64_MAX)
    return std::nullopt;
  const Division first = *earlier;
  const bool is_coarser = divisor > first.divisor;
  const std::int64_t ratio = low_word(is_coarser ? divisor / first.divisor : first.divisor / divisor);
  std::optional<Division> second =
      is_coarser ? floor_divide(first.quotient, ratio) : floor_divide(first.remainder, divisor);
  if (!second)
    return std::nullopt;
  const std::optional<Form> joined = is_coarser ? first.remainder.plus(second->remainder, low_word(first.divisor))
                                                : second->quotient.plus(first.quotient, ratio);
  if (!joined)
    return std::nullopt;
  (is_coarser ? second->remainder : second->quotient) = *joined;
  return second;
}

/// Requires the numerator to be the quotient times the divisor, plus the remainder. Returns false if no form says that.
bool Evaluator::relate(const Division& parts) {
  const std::optional<Form> whole = parts.remainder.plus(parts.quotient, low_word(parts.divisor));
  const std::optional<Form> difference = whole ? parts.numerator.plus(*whole, -1) : std::nullopt;
  if (difference)
    known_.define(parts.quotient.terms().front().variable, *difference, {0, 0});
  return difference.has_value();
}

/// Divides a number that may be negative. All that is kept of the remainder's sign is its range.
std::optional<Evaluator::Division> Evaluator::truncating_divide(const Form& numerator, Wide divisor) {
  const Interval range = known_.bounds(numerator);
  if (!range.is_bounded() || divisor > INT64_MAX)
    return std::nullopt;
  Division result{.numerator = numerator, .divisor = divisor};
  result.quotient = unknown({range.low / divisor, range.high / divisor});
  result.remainder = unknown({std::max(range.low, 1 - divisor), std::clamp<Wide>(range.high, 0, divisor - 1)});
  return relate(result) ? std::optional(result) : std::nullopt;
}

std::optional<Form> Evaluator::divide(const abi::Node& division) {
  const Op op = division.op;
  const bool is_signed = op == Op::sdiv || op == Op::srem || op == Op::ashr;
  const bool is_shift = op == Op::lshr || op == Op::ashr;
  const bool wants_remainder = op == Op::urem || op == Op::srem;
  const Form numerator = value(division.a, is_signed);
  const Form second = value(division.b, is_signed);
  if (second.is_constant() && is_shift && (second.constant < 0 || second.constant >= Wide{division.bits}))
    return std::nullopt;
  if (numerator.is_constant() && second.is_constant() && !is_shift && second.constant != 0)
    return Form(wants_remainder ? numerator.constant % second.constant : numerator.constant / second.constant);

  const Interval rough = known_.estimate(numerator);
  const Interval range = second.is_constant() && rough.low >= 0 ? rough : known_.bounds(numerator);
  if (second.is_constant() && (is_shift || second.constant > 0)) {
    const Wide divisor = is_shift ? power_of_two(static_cast<unsigned>(second.constant)) : second.constant;
    // C++ rounds towards zero, which is rounding down unless something negative is left over.
    const bool rounds_down = !is_signed || is_shift || range.low >= 0 ||
                             (numerator.terms_divide_by(divisor) && numerator.constant % divisor == 0);
    if (const std::optional<Division> parts = rounds_down ? floor_divide(numerator, divisor) : std::nullopt)
      return wants_remainder ? parts->remainder : parts->quotient;
    if (const std::optional<Division> parts = rounds_down ? std::nullopt : truncating_divide(numerator, divisor))
      return wants_remainder ? parts->remainder : parts->quotient;
  }

  const Interval divisors = known_.bounds(second);
  if (!range.is_bounded() || !divisors.is_bounded() || divisors.low < 0 ||
      (is_shift && divisors.high >= Wide{division.bits}))
    return std::nullopt;
  Interval result = range.hull({0, 0});
  if (wants_remainder && divisors.high > 0)
    result = {std::max(result.low, 1 - divisors.high), std::min(result.high, divisors.high - 1)};
  return unknown(result);
}

/// Returns `number & mask`, if the mask's ones, or else its zeros, lie in one run.
std::optional<Form> Evaluator::masked(const Form& number, Wide mask, unsigned bits) {
  if (mask < -1 && (-mask & (-mask - 1)) == 0) { // The mask rounds down to a multiple of `-mask`.
    const std::optional<Division> parts = floor_divide(number, -mask);
    return parts ? Form().plus(parts->quotient, low_word(-mask), bits) : std::nullopt;
  }
  if (mask < 0) {
    const std::optional<Form> cleared = masked(number, ~mask, bits);
    return cleared ? number.plus(*cleared, -1, bits) : std::nullopt;
  }
  const Wide lowest = mask == 0 ? 1 : mask & -mask;
  if (((mask + lowest) & mask) != 0 || (lowest > 1 && !known_.is_faithful(number)))
    return std::nullopt;
  const std::optional<Division> shifted = floor_divide(number, lowest);
  const std::optional<Division> cut = shifted ? floor_divide(shifted->quotient, (mask / lowest) + 1) : std::nullopt;
  return cut ? Form().plus(cut->remainder, low_word(lowest)) : std::nullopt;
}

std::optional<Form> Evaluator::bitwise(const abi::Node& operation) {
  Form left = congruent(operation.a);
  Form right = congruent(operation.b);
  if (left.is_constant())
    std::swap(left, right);
  const Wide mask = wrap(right.constant, operation.bits);
  if (left.is_constant()) {
    const Wide both = left.constant & mask;
    const Wide either = left.constant | mask;
    if (operation.op == Op::bit_xor)
      return Form(either - both);
    return Form(operation.op == Op::bit_and ? both : either);
  }
  if (right.is_constant() && operation.op == Op::bit_xor && mask == -1)
    return Form(-1).plus(left, -1, operation.bits);
  // a | b is a + b - (a & b), and a ^ b is a + b - 2 (a & b).
  const std::int64_t overlaps = operation.op == Op::bit_or ? -1 : -2;
  if (right.is_constant() && operation.op == Op::bit_and)
    if (const std::optional<Form> both = masked(left, mask, operation.bits))
      return both;

  const Interval first = known_.bounds(value(operation.a, false));
  const Interval second = known_.bounds(value(operation.b, false));
  if (!first.is_bounded() || !second.is_bounded())
    return std::nullopt;
  const Wide all_ones = power_of_two(operation.bits) - 1;
  const auto [smaller, larger] =
      std::minmax({std::clamp<Wide>(first.high, 0, all_ones), std::clamp<Wide>(second.high, 0, all_ones)});
  if (operation.op == Op::bit_and)
    return unknown({0, smaller});
  // With no bit in common, both are a sum.
  const Form upper = congruent(first.high < second.high ? operation.b : operation.a);
  if (upper.terms_divide_by(power_above(smaller)) && upper.constant % power_above(smaller) == 0)
    return left.plus(right, 1, operation.bits);

  const bool is_regular = known_.is_faithful(left) && known_.is_faithful(right);
  if (const std::optional<Form> both =
          is_regular && right.is_constant() ? masked(left, mask, operation.bits) : std::nullopt)
    return left.shifted(mask).plus(*both, overlaps, operation.bits);
  const Form result = unknown({0, larger | (power_above(smaller) - 1)});
  if (is_regular && operation.op == Op::bit_xor) { // Keep `result = a + b - 2k`, which shows its parity.
    std::optional<Form> gap = result.plus(unknown({0, smaller}), -overlaps);
    for (const NodeId operand : {operation.a, operation.b})
      gap = gap ? gap->plus(value(operand, false), -1) : std::nullopt;
    if (gap)
      known_.define(result.terms().front().variable, *gap, {0, 0});
  }
  return result;
}

Form Evaluator::choose(const abi::Node& select) {
  if (!is_possible({select.a, true}))
    return congruent(select.c);
  if (!is_possible({select.a, false}))
    return congruent(select.b);

  const std::array<Form, 2> arms = {congruent(select.c), congruent(select.b)};
  Interval range{infinite, -infinite};
  std::array<Interval, 2> distances; // How far the result can be from each arm.
  for (const bool truth : {false, true}) {
    const std::optional<Form> gap = arms[truth].plus(arms[!truth], -1);
    const Mark before = mark();
    assume({select.a, truth});
    range = range.hull(known_.bounds(arms[truth]));
    distances[!truth] = (gap ? known_.bounds(*gap) : Interval()).hull({0, 0});
    rewind(before);
  }

  const Form chosen = unknown(range);
  for (const bool truth : {false, true})
    if (const std::optional<Form> gap = chosen.plus(arms[truth], -1))
      known_.define(chosen.terms().front().variable, *gap, distances[truth]);
  return chosen;
}

} // namespace ferry::prover
