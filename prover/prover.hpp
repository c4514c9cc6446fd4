// Decides, for one launch, which of a kernel's checks can fail and whether two of its indices can collide.
// The runtime asks before each launch. The compiler asks about made-up launches, to see what no launch could pass.
#pragma once

#include "prover/usage_rules.hpp"

#include <ferry/abi/runtime.hpp>
#include <ferry/abi/summary.hpp>

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace ferry::prover {

/// The integers in a leaf that one load may read. They start at every `stride` bytes of `bytes`.
struct Numbers {
  std::uint32_t leaf;
  Usage::Run bytes;
  std::int64_t stride;
  unsigned bits;

  bool operator==(const Numbers&) const = default;
};
/// Returns the range of those integers, read as signed.
using Measure = std::function<Interval(const Numbers&)>;

/// Where a leaf lies among those that it may overlap.
struct Alias {
  std::uint32_t first = 0; ///< The number of the first of those leaves.
  std::int64_t shift = 0;  ///< The bytes from that one's origin to this one's.
};

/// A kernel's summary, and the values of one launch.
struct Question {
  const abi::Summary& summary;
  const abi::Domain& domain; ///< It must not be empty.
  std::size_t rank;
  std::span<const std::int64_t> inputs; ///< The value of each of `Summary::inputs`.
  std::span<const Alias> aliases;       ///< One for each leaf, or none if no two overlap.
  std::span<Usage> usage;               ///< Unless it is empty, the proof fills this in for each leaf.
  const Measure* measure = nullptr;     ///< Without one, an array may hold anything.
  const LaunchSet* launches = nullptr;  ///< If given, `prove` answers for all of them. This launch is their origin.

  // The launch's point has the inputs, then each dimension's begin and end, and then each alias's shift and first.
  [[nodiscard]] std::size_t position_of_begin(std::size_t dimension) const { return inputs.size() + (2 * dimension); }
  [[nodiscard]] std::size_t position_of_shift(std::size_t leaf) const { return position_of_begin(rank) + (2 * leaf); }
  [[nodiscard]] std::size_t point_size() const { return position_of_shift(aliases.size()); }
  void write_point(std::span<std::int64_t> point) const;

  [[nodiscard]] Alias alias_of(const abi::Access& access) const {
    return aliases.empty() ? Alias{.first = access.leaf} : aliases[access.leaf];
  }
};

using NodeId = std::uint32_t;

/// A condition, or its negation.
struct Literal {
  NodeId node;
  bool truth = true;
  bool operator==(const Literal&) const = default;
};

/// Whether two of the summary's accesses, or one twice, are a race if different indices make them at one place.
inline bool can_race(const Question& question, std::uint32_t first, std::uint32_t second) {
  using enum abi::AccessKind;
  const abi::Access& a = question.summary.accesses[first];
  const abi::Access& b = question.summary.accesses[second];
  return question.alias_of(a).first == question.alias_of(b).first && (writes(a.kind) || writes(b.kind)) &&
         !is_exempt(a.kind) && !is_exempt(b.kind) && !(is_atomic(a.kind) && is_atomic(b.kind)) &&
         (first != second || a.kind != claim) && (a.operation == 0 || a.operation != b.operation);
}

/// Whether two accesses that can race must not meet even within one index.
inline bool are_exclusive(const abi::Summary& summary, std::uint32_t first, std::uint32_t second) {
  return first != second && (summary.accesses[first].kind == abi::AccessKind::kept ||
                             summary.accesses[second].kind == abi::AccessKind::kept);
}

enum class Outcome : std::uint8_t { unreached, passes, may_fail };

/// An index at which a check is sure to fail.
struct Witness {
  std::uint32_t check;
  std::array<std::int64_t, abi::max_rank> index;
  std::array<std::int64_t, 2> detail;

  bool operator==(const Witness&) const = default;
};

/// Two of `Summary::accesses`, or one twice. The first writes.
using Collision = std::pair<std::uint32_t, std::uint32_t>;

struct Answer {
  std::vector<Outcome> checks;
  std::optional<Witness> fault;
  /// The pairs of accesses that could not be shown to stay apart.
  std::vector<Collision> collisions;
  /// Such pairs that an inspection can settle are here instead, with one for each set of aliases.
  std::vector<Collision> doubts;

  // These are of use only if the question has a set of launches.
  std::vector<std::array<Interval, max_parameters>> failing; ///< For each check, the parameters at which it may fail.
  UsageRules usage;
};

/// What the runtime needs of an answer.
struct Verdict {
  std::optional<Witness> fault;
  std::vector<Collision> collisions, doubts;
  bool hoisted_checks_pass = true;
  bool may_fault = false;

  bool operator==(const Verdict&) const = default;
};
Verdict verdict_of(const Answer& answer, const abi::Summary& summary);

/// Runs the full proof. It stops after `max_collisions`, and looks only at the pairs in `only` if that is given.
Answer prove(const Question& question, std::size_t max_collisions = 1, const std::vector<Collision>* only = nullptr);

} // namespace ferry::prover
