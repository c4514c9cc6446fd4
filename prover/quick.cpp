#include "prover/quick.hpp"

#include "prover/boxes.hpp"

#include <bit>

namespace ferry::prover {
namespace {

using abi::AccessKind;
using abi::Op;

/// How well a box could be narrowed to a condition, from the best to the worst.
enum class Narrowed : std::uint8_t {
  impossible,
  faithfully, ///< The box now has just the points at which it holds.
  on_data,    ///< The condition depends on memory, so the full prover would do no better.
  roughly,
};

/// The footprint of one access, over a box.
struct BoxFootprint {
  std::uint32_t access;
  bool is_known;
  Bounds starts;      ///< From the origin of its leaf.
  std::int64_t shift; ///< See `Alias`.
  std::int64_t size;
  Affine offset; ///< A variable that has only one value in the box may count in its constant.
  Box box;
};

class QuickWalk {
public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the arrays would take longer than the proof.
  explicit QuickWalk(const Question& question) : question_(question), summary_(question.summary), values_(question) {
    scopes_[0].box = values_.whole();
    for (const abi::Access& access : summary_.accesses) {
      written_ |= writes(access.kind) ? bit_of(question.alias_of(access).first) : 0;
      read_ |= reads(access.kind) ? bit_of(access.leaf) : 0;
    }
    std::ranges::fill(question.usage, Usage());
  }

  std::optional<Clearance> run() {
    std::size_t dead_scopes = 0;
    for (const auto& [kind, item] : summary_.steps) {
      using enum abi::Step::Kind;
      if (dead_scopes > 0) {
        dead_scopes += kind == condition || kind == loop ? 1 : 0;
        dead_scopes -= kind == leave ? 1 : 0;
      } else if (kind == leave) {
        --depth_;
        proved_.reset();
      } else if (kind == check || kind == access) {
        if (!(kind == check ? judge(summary_.checks[item]) : record(item)))
          return std::nullopt;
      } else if (depth_ + 1 == scopes_.size()) {
        return std::nullopt;
      } else if (!enter(kind, item)) {
        dead_scopes = 1;
      }
    }
    return is_overwriting_settled() ? std::optional(result_) : std::nullopt;
  }

private:
  struct Scope {
    Box box;
    Narrowed entered;
  };

  /// Leaves may share a bit, which only costs time.
  static std::uint64_t bit_of(std::uint32_t leaf) { return std::uint64_t{1} << (leaf % 64); }

  [[nodiscard]] Literal without_negation(Literal condition) const {
    const abi::Node& node = summary_.nodes[condition.node];
    if (node.op != Op::bit_xor || !values_[node.b].is_constant)
      return condition;
    return {.node = node.a, .truth = condition.truth == (values_[node.b].constant == 0)};
  }

  /// Narrows the box to where `larger - smaller` is at least `margin`. Neither form may wrap in the box.
  Narrowed require(const Affine& larger, const Affine& smaller, std::int64_t margin, Box& box) const {
    const std::optional<Affine> gap = values_.difference(larger, smaller);
    const std::optional<Bounds> range = gap ? values_.bounds(*gap, box) : std::nullopt;
    if (!gap || !range)
      return Narrowed::roughly;
    if (range->high < margin || range->low >= margin)
      return range->high < margin ? Narrowed::impossible : Narrowed::faithfully;
    int narrowed = 0;
    bool narrows_counter = false; // Past its loop a counter depends on the index, in a way that no box shows.
    for (std::size_t k = 0; k < values_.variables(); ++k) {
      const std::int64_t coefficient = gap->coefficients[k];
      if (coefficient == 0 || box[k].low == box[k].high)
        continue;
      const auto room = static_cast<std::int64_t>(static_cast<std::uint64_t>(range->high - margin) /
                                                  static_cast<std::uint64_t>(magnitude(coefficient)));
      if (room < Wide{box[k].high} - box[k].low)
        box[k] = coefficient > 0 ? Bounds{box[k].high - room, box[k].high} : Bounds{box[k].low, box[k].low + room};
      ++narrowed;
      narrows_counter |= values_.is_counter(k);
    }
    return narrowed == 1 && !narrows_counter ? Narrowed::faithfully : Narrowed::roughly;
  }

  static Narrowed both(Narrowed first, const auto& second) {
    const Narrowed other = first == Narrowed::impossible ? first : second();
    return other == Narrowed::impossible ? other : std::max(first, other);
  }

  Narrowed assume_comparison(const abi::Node& node, bool truth, Box& box) const {
    const Affine& a = values_[node.a];
    const Affine& b = values_[node.b];
    const std::optional<Bounds> left = values_.exactly(node.a, box);
    const std::optional<Bounds> right = values_.exactly(node.b, box);
    if (!left || !right)
      return std::max(a.kind, b.kind) == Affine::Kind::on_data ? Narrowed::on_data : Narrowed::roughly;
    if (node.op == Op::eq && truth)
      return both(require(a, b, 0, box), [&] { return require(b, a, 0, box); });
    if (node.op == Op::eq) {
      if (left->high <= right->low || right->high <= left->low)
        return left->high <= right->low ? require(b, a, 1, box) : require(a, b, 1, box);
      return Narrowed::roughly;
    }
    // Read as unsigned, a negative number is the larger.
    if (node.op == Op::ult && (right->low < 0 || (left->low < 0 && !truth)))
      return Narrowed::roughly;
    if (node.op == Op::ult && left->low < 0)
      return both(require(a, Affine{}, 0, box), [&] { return require(b, a, 1, box); });
    if (left->high < right->low)
      return truth ? Narrowed::faithfully : Narrowed::impossible;
    return truth ? require(b, a, 1, box) : require(a, b, 0, box);
  }

  Narrowed assume(Literal condition, Box& box) {
    const auto [id, truth] = without_negation(condition);
    const abi::Node& node = summary_.nodes[id];
    if (values_[id].is_constant)
      return (values_[id].constant != 0) == truth ? Narrowed::faithfully : Narrowed::impossible;
    if (node.op == Op::eq || node.op == Op::ult || node.op == Op::slt)
      return assume_comparison(node, truth, box);
    if ((node.op != Op::bit_and && node.op != Op::bit_or) || --effort_left_ < 0)
      return node.op == Op::opaque ? Narrowed::on_data : Narrowed::roughly;
    if (truth == (node.op == Op::bit_and))
      return both(assume({node.a, truth}, box), [&] { return assume({node.b, truth}, box); });

    std::array<Box, 2> ways = {box, box};
    const Narrowed first = assume({node.a, truth}, ways[0]);
    const Narrowed second = assume({node.b, truth}, ways[1]);
    if (first != Narrowed::impossible && second != Narrowed::impossible)
      return Narrowed::roughly;
    box = ways[first == Narrowed::impossible ? 1 : 0];
    return std::max(first, second);
  }

  /// Bounds a loop's counter. It guesses the iteration in which the test fails, and accepts the guess if that is
  /// certain.
  void limit(std::size_t counter, std::uint32_t test, Box& box) {
    const abi::Node& node = summary_.nodes[without_negation({test}).node];
    if (abi::operand_count(node.op) != 2 || values_[node.a].kind != Affine::Kind::known ||
        values_[node.b].kind != Affine::Kind::known)
      return;
    Box trial = box;
    trial[counter] = {};
    const std::optional<Affine> gap = values_.difference(values_[node.b], values_[node.a]);
    const std::optional<Bounds> first = gap ? values_.bounds(*gap, trial) : std::nullopt;
    if (!gap || !first || gap->coefficients[counter] == 0)
      return;
    const std::int64_t slope = gap->coefficients[counter];
    const Wide rounds = std::max<Wide>((slope < 0 ? first->high : -Wide{first->low}) / magnitude(slope), 0);
    for (Wide last = rounds; last <= rounds + 1 && last < box[counter].high; ++last) {
      trial = box;
      trial[counter].low = trial[counter].high = static_cast<std::int64_t>(last);
      if (assume({test}, trial) == Narrowed::impossible)
        box[counter].high = static_cast<std::int64_t>(last);
    }
  }

  /// Returns false, and opens no scope, if no index gets in.
  bool enter(abi::Step::Kind kind, std::uint32_t item) {
    Scope& scope = scopes_[depth_ + 1];
    scope.box = scopes_[depth_].box;
    if (kind == abi::Step::Kind::loop) {
      for (const std::uint32_t test : summary_.loops[item].tests)
        limit(question_.rank + item, test, scope.box);
      scope.entered = Narrowed::roughly;
    } else {
      scope.entered = without_negation({item}) == proved_ ? Narrowed::faithfully : assume({item}, scope.box);
    }
    depth_ += scope.entered != Narrowed::impossible ? 1 : 0;
    return scope.entered != Narrowed::impossible;
  }

  bool judge(const abi::Check& check) {
    Box box = scopes_[depth_].box;
    const Narrowed fails = assume({check.fails}, box);
    if (fails == Narrowed::impossible)
      proved_ = without_negation({check.fails, false});
    result_.may_fail |= fails != Narrowed::impossible;
    return fails == Narrowed::impossible || (fails == Narrowed::on_data && !check.hoisted);
  }

  /// Returns false unless the access is sure to stay clear of itself, and of those before it.
  bool record(std::uint32_t number) {
    const abi::Access& access = summary_.accesses[number];
    const Affine& size = values_[access.size];
    const std::optional<Bounds> starts = values_.exactly(access.offset, scopes_[depth_].box);
    const bool is_known = starts && size.is_constant && size.constant > 0 && size.constant <= INT32_MAX;
    const Usage::Run run =
        is_known ? Usage::Run::of(starts->low, Wide{starts->high} + size.constant) : Usage::Run::anywhere();
    if (!question_.usage.empty())
      question_.usage[access.leaf].add(access.kind, run);
    const Alias alias = question_.alias_of(access);
    if ((written_ & bit_of(alias.first)) == 0 || access.kind == AccessKind::exempt_read)
      return true;
    if (footprint_count_ == footprints_.size())
      return false;
    BoxFootprint& footprint = footprints_[footprint_count_++];
    footprint = {.access = number,
                 .is_known = is_known,
                 .starts = starts.value_or(Bounds{}),
                 .shift = alias.shift,
                 .size = is_known ? size.constant : 0,
                 .offset = is_known ? without_fixed_digits(values_[access.offset]) : Affine{},
                 .box = scopes_[depth_].box};
    if (writes(access.kind) && !question_.usage.empty()) {
      note_unit(access, footprint);
      if (access.overwrites())
        note_certain(access, footprint, run);
    }

    return std::ranges::all_of(std::span(footprints_).first(footprint_count_), [&](const BoxFootprint& other) {
      return !can_race(question_, other.access, number) || stay_apart(other, footprint);
    });
  }

  /// A condition such as `(i ^ 4) > i` fixes one bit of the index, and `i` and `i ^ 4` then have the same strides.
  [[nodiscard]] Affine without_fixed_digits(Affine form) const {
    const Box& box = scopes_[depth_].box;
    for (std::size_t k = 0; k < values_.variables(); ++k)
      if (const Wide sum = form.constant + (Wide{form.coefficients[k]} * box[k].low);
          values_.is_digit(k) && box[k].low == box[k].high && sum == wrap(sum, 64)) {
        form.constant = wrap(sum, 64);
        form.coefficients[k] = 0;
      }
    return form;
  }

  [[nodiscard]] bool stay_apart(const BoxFootprint& a, const BoxFootprint& b) const {
    if (!a.is_known || !b.is_known)
      return false;
    const Wide ahead = Wide{a.shift} - b.shift;
    if (ahead + a.starts.high + a.size <= b.starts.low || Wide{b.starts.high} + b.size <= ahead + a.starts.low)
      return true;
    if (are_exclusive(summary_, a.access, b.access))
      return false;
    if (a.offset.coefficients == b.offset.coefficients && layout(a, b).nests)
      return true;
    return std::ranges::any_of(a.offset.coefficients,
                               [&](std::int64_t stride) { return stride > 0 && differ_modulo(stride, a, b); });
  }

  struct Layout {
    bool nests = true;    ///< Every index is in the address, and each stride covers all that lies below it.
    bool is_dense = true; ///< No stride leaves a gap.
  };

  /// Describes two footprints with the same strides, taken together.
  [[nodiscard]] Layout layout(const BoxFootprint& a, const BoxFootprint& b) const {
    const Affine& form = a.offset;
    const Wide other = Wide{b.offset.constant} + b.shift - a.shift;
    Layout found;
    Wide covered = std::max(Wide{form.constant} + a.size, other + b.size) - std::min<Wide>(form.constant, other);
    for (unsigned left = (1U << values_.variables()) - 1; left != 0;) {
      std::size_t next = std::countr_zero(left);
      for (std::size_t k = next + 1; k < values_.variables(); ++k)
        if ((left >> k) % 2 != 0 && magnitude(form.coefficients[k]) < magnitude(form.coefficients[next]))
          next = k;
      left &= ~(1U << next);
      const Wide stride = magnitude(form.coefficients[next]);
      const Wide width =
          Wide{std::max(a.box[next].high, b.box[next].high)} - std::min(a.box[next].low, b.box[next].low);
      if (width == 0 || (stride == 0 && values_.is_counter(next)))
        continue;
      found.nests &= stride >= covered;
      found.is_dense &= stride <= covered && !values_.is_counter(next);
      covered += stride * width;
    }
    return found;
  }

  /// Whether the two never meet modulo a period, as with two fields of an element, or two sets of a matrix's columns.
  [[nodiscard]] bool differ_modulo(std::int64_t period, const BoxFootprint& a, const BoxFootprint& b) const {
    const auto residues = [&](const BoxFootprint& footprint) {
      Affine rest = footprint.offset;
      for (std::int64_t& coefficient : std::span(rest.coefficients).first(values_.variables()))
        coefficient = coefficient % period == 0 ? 0 : coefficient;
      return values_.bounds(rest, footprint.box);
    };
    const std::optional<Bounds> first = residues(a);
    const std::optional<Bounds> second = residues(b);
    if (!first || !second)
      return false;
    // They meet only if a multiple of the period lies among the differences between their bytes.
    const Wide ahead = Wide{a.shift} - b.shift;
    const Wide least = ahead + first->low - second->high - b.size + 1;
    const Wide most = ahead + first->high + a.size - 1 - second->low;
    return floor_div(most, period) * period < least;
  }

  void note_unit(const abi::Access& access, const BoxFootprint& footprint) {
    Usage& all = question_.usage[access.leaf];
    if (!footprint.is_known)
      return all.add_term(1);
    all.add_term(footprint.offset.constant | footprint.size);
    for (const std::int64_t stride : std::span(footprint.offset.coefficients).first(values_.variables()))
      all.add_term(stride);
  }

  void note_certain(const abi::Access& access, const BoxFootprint& footprint, Usage::Run run) {
    if (values_[access.offset].kind == Affine::Kind::on_data)
      return;
    bool is_sure = footprint.is_known;
    for (const std::uint32_t depth : access.reached_through) {
      if (scopes_[depth + 1].entered == Narrowed::on_data)
        return;
      is_sure &= scopes_[depth + 1].entered == Narrowed::faithfully;
    }
    if (is_sure && layout(footprint, footprint).is_dense)
      question_.usage[access.leaf].add_certain(run);
    may_be_full_ |= is_sure ? with_gaps_ & bit_of(access.leaf) : bit_of(access.leaf);
    with_gaps_ |= bit_of(access.leaf);
  }

  /// What is sure to be overwritten need not be sent, unless it is read. Returns false if the full prover might show
  /// that of more.
  [[nodiscard]] bool is_overwriting_settled() const {
    for (std::uint32_t leaf = 0; leaf < question_.usage.size(); ++leaf)
      if (const Usage& all = question_.usage[leaf];
          (may_be_full_ & ~read_ & bit_of(leaf)) != 0 && !all.certain.contains(all.written))
        return false;
    return true;
  }

  const Question& question_;
  const abi::Summary& summary_;
  BoxValues values_;
  std::array<Scope, 64> scopes_;
  std::size_t depth_ = 0;
  std::optional<Literal> proved_; ///< What the latest check proved. The next condition tends to repeat it.
  int effort_left_ = 200;         ///< Conditions share their parts, so the work could grow exponentially.
  std::array<BoxFootprint, 32> footprints_;
  std::size_t footprint_count_ = 0;
  std::uint64_t written_ = 0;     ///< The first of each set of aliases that is written.
  std::uint64_t read_ = 0;        ///< The leaves that are read.
  std::uint64_t with_gaps_ = 0;   ///< The leaves that have a certain write, which alone is known to leave gaps.
  std::uint64_t may_be_full_ = 0; ///< The leaves whose certain writes may leave no gap between them.
  Clearance result_;
};

} // namespace

std::optional<Clearance> clear_quickly(const Question& question) {
  return BoxValues::suits(question) ? QuickWalk(question).run() : std::nullopt;
}

} // namespace ferry::prover
