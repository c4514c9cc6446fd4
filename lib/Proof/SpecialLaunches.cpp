#include "Proof/SpecialLaunches.h"

#include "prover/operands.hpp"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace ferry {
namespace {

using abi::Op;
using StepKind = abi::Step::Kind;

abi::ValueKind kindOfInput(const Kernel &K, size_t Input) {
  return K.Arguments.Values[K.Summary.Inputs[Input]].Record.kind;
}

/// Tells which accesses a launch makes. The prover says only which checks are reached, so this asks it about a copy of
/// the summary in which each access has become a check.
class Probes {
public:
  explicit Probes(const Kernel &K) : K(K), Probed(K.Summary.Record), Switches(Probed.accesses.size()) {
    for (const abi::Node &Node : Probed.nodes) {
      IsSetting.push_back(
          Node.op == Op::input
              ? kindOfInput(K, Node.number) == abi::ValueKind::bytes
              : !is_contained({Op::index, Op::counter, Op::opaque, Op::load}, Node.op) &&
                    all_of(prover::Operands(Node), [&](uint32_t Operand) { return IsSetting[Operand]; }));
    }
    True = add({.op = Op::constant, .bits = 1, .number = -1});
    Probed.checks.assign(Probed.accesses.size(), {.fails = True});
    Probed.accesses.clear();

    SmallVector<uint32_t> Enclosing;
    SmallVector<size_t> Scopes;
    for (abi::Step Step : std::exchange(Probed.steps, {})) {
      if (Step.kind == StepKind::check)
        continue;
      if (Step.kind == StepKind::access) {
        Switches[Step.item] = Enclosing;
        Step.kind = StepKind::check;
      } else if (Step.kind == StepKind::leave) {
        Enclosing.truncate(Scopes.pop_back_val());
      } else {
        Scopes.push_back(Enclosing.size());
        if (Step.kind == StepKind::condition)
          addSwitches(Step.item, /*Truth=*/true, Enclosing);
      }
      Probed.steps.push_back(Step);
    }
  }

  struct AccessesMade {
    /// For each access, whether the first index makes it, and whether the last does.
    std::array<BitVector, 2> AtEnds;
    /// For each access, whether a condition on the launch's values alone rules it out.
    BitVector IsTurnedOff;
  };

  [[nodiscard]] AccessesMade in(const Sample &Launch) const {
    AccessesMade Found{.IsTurnedOff = BitVector(Switches.size())};
    for (const auto &[IsLast, Made] : enumerate(Found.AtEnds)) {
      Sample One = Launch;
      for (size_t Dimension = 0; Dimension < K.Signature.Indices.size(); ++Dimension) {
        One.Domain.begin[Dimension] = IsLast ? Launch.Domain.end[Dimension] - 1 : Launch.Domain.begin[Dimension];
        One.Domain.end[Dimension] = One.Domain.begin[Dimension] + 1;
      }
      const std::vector<prover::Outcome> Checks = ask(K, Probed, One, 0).checks;
      for (const auto &[Access, Conditions] : enumerate(Switches)) {
        Made.push_back(Checks[Access] != prover::Outcome::unreached);
        if (any_of(Conditions, [&](uint32_t Check) { return Checks[Check] == prover::Outcome::passes; }))
          Found.IsTurnedOff.set(Access);
      }
    }
    return Found;
  }

private:
  uint32_t add(const abi::Node &Node) {
    Probed.nodes.push_back(Node);
    return Probed.nodes.size() - 1;
  }

  /// Adds a check for each part of a condition that depends on launch values alone. It passes if that part is false.
  void addSwitches(uint32_t Condition, bool Truth, SmallVectorImpl<uint32_t> &Checks) {
    const abi::Node Node = Probed.nodes[Condition];
    if (IsSetting[Condition]) {
      Checks.push_back(Probed.checks.size());
      Probed.checks.push_back(
          {.fails = Truth ? Condition : add({.op = Op::bit_xor, .bits = 1, .a = Condition, .b = True})});
      Probed.steps.push_back({.kind = StepKind::check, .item = Checks.back()});
    } else if (Node.op == Op::bit_xor && Probed.nodes[Node.b].op == Op::constant) {
      addSwitches(Node.a, Truth == (Probed.nodes[Node.b].number == 0), Checks);
    } else if (Node.op == (Truth ? Op::bit_and : Op::bit_or)) {
      addSwitches(Node.a, Truth, Checks);
      addSwitches(Node.b, Truth, Checks);
    }
  }

  const Kernel &K;
  abi::Summary Probed;
  std::vector<SmallVector<uint32_t>> Switches; ///< For each access, the checks of the conditions around it.
  std::vector<bool> IsSetting;                 ///< For each node: no index, counter, size or data goes into it.
  uint32_t True = 0;
};

SmallSetVector<int64_t, 32> specialValues(const abi::Summary &Summary) {
  constexpr size_t MaxValues = 32;
  SmallSetVector<int64_t, 32> Values(from_range, std::array{1, 2, 0, 3, 4, 8, -1});
  const auto AddAroundConstantsOf = [&](std::initializer_list<Op> Operations) {
    for (const abi::Node &Node : Summary.nodes)
      for (const uint32_t Operand : {Node.a, Node.b})
        if (is_contained(Operations, Node.op) && Summary.nodes[Operand].op == Op::constant)
          for (const uint64_t Beside : {0, 1, -1})
            if (Values.size() < MaxValues)
              Values.insert(static_cast<int64_t>(Summary.nodes[Operand].number + Beside));
  };
  AddAroundConstantsOf({Op::eq, Op::ult, Op::slt});
  AddAroundConstantsOf({Op::sub, Op::udiv, Op::sdiv}); // As in a loop up to `n - 40`.
  return Values;
}

/// A launch that starts at index 0. Then, for each special value, launches that give it to one number or size, and one
/// that gives it to all numbers.
std::vector<Sample> specialLaunches(const Kernel &K, Samples &Launches) {
  constexpr size_t MaxLaunches = 400;
  const Sample Ordinary = Launches.draw(0);
  std::vector<Sample> All = {Launches.draw(0, /*FirstIndex=*/0)};
  for (const auto &[Dimension, Most] : enumerate(K.Signature.MostIndices))
    if (Most != INT64_MAX) { // Where the count is a constant, the later indices cannot be avoided.
      All.front().Domain.begin[Dimension] = Ordinary.Domain.begin[Dimension];
      All.front().Domain.end[Dimension] = Ordinary.Domain.end[Dimension];
    }
  for (const int64_t Special : specialValues(K.Summary.Record)) {
    Sample Together = Ordinary;
    for (size_t Input = 0; Input < Ordinary.Inputs.size() && All.size() < MaxLaunches; ++Input) {
      const abi::ValueKind Kind = kindOfInput(K, Input);
      if (Kind == abi::ValueKind::bytes)
        Together.Inputs[Input] = Special;
      if (Kind == abi::ValueKind::bytes || (Kind == abi::ValueKind::count && Special > 0 && Special <= INT32_MAX))
        All.emplace_back(Ordinary).Inputs[Input] = Special;
    }
    All.push_back(std::move(Together));
  }
  return All;
}

} // namespace

void dropAvoidable(const Kernel &K, std::vector<prover::Collision> &Collisions) {
  Samples Launches(K, /*KeepsToShapes=*/true);
  const Probes Accesses(K);
  const Probes::AccessesMade Usually = Accesses.in(Launches.draw(0));
  for (const Sample &Launch : specialLaunches(K, Launches)) {
    const prover::Answer Answer = ask(K, K.Summary.Record, Launch, Collisions.size(), &Collisions);
    if (Answer.fault || Answer.collisions.size() == Collisions.size())
      continue;
    const Probes::AccessesMade Now = Accesses.in(Launch);
    const auto IsStillMade = [&](uint32_t Access) {
      return Now.AtEnds[0][Access] >= Usually.AtEnds[0][Access] && Now.AtEnds[1][Access] >= Usually.AtEnds[1][Access] &&
             (Now.AtEnds[0][Access] || Now.AtEnds[1][Access]);
    };
    erase_if(Collisions, [&](const prover::Collision &Pair) {
      return !is_contained(Answer.collisions, Pair) && (Now.IsTurnedOff[Pair.first] || Now.IsTurnedOff[Pair.second] ||
                                                        (IsStillMade(Pair.first) && IsStillMade(Pair.second)));
    });
    if (Collisions.empty())
      return;
  }
}

} // namespace ferry
