#include "prover/cases.hpp"

namespace ferry::prover {
namespace {

constexpr std::size_t max_cases = 64;

/// Visits the nodes below `id` that are not yet `seen`, operands first.
void visit_nodes(const abi::Summary& summary, NodeId id, std::vector<bool>& seen, const auto& visit) {
  if (seen[id])
    return;
  seen[id] = true;
  for (const NodeId operand : Operands(summary.nodes[id]))
    visit_nodes(summary, operand, seen, visit);
  visit(id);
}

/// The guards and loops around an access, outermost first.
std::vector<abi::Step> scopes_of(const abi::Summary& summary, std::uint32_t number) {
  using enum abi::Step::Kind;
  std::vector<abi::Step> scopes;
  for (const abi::Step& step : summary.steps) {
    if (step.kind == access && step.item == number)
      break;
    if (step.kind == guard || step.kind == loop)
      scopes.push_back(step);
    else if (step.kind == leave)
      scopes.pop_back();
  }
  return scopes;
}

} // namespace

Cases::Cases(const abi::Summary& summary, Evaluator& evaluator) : summary_(summary), evaluator_(evaluator) {
  for (const abi::Node& node : summary.nodes)
    varies_.push_back(node.op == abi::Op::index || node.op == abi::Op::counter ||
                      std::ranges::any_of(Operands(node), [&](NodeId operand) { return bool{varies_[operand]}; }));
}

std::vector<Cases::Turn> Cases::way_to(std::uint32_t access) const {
  const std::array address = {summary_.accesses[access].offset, summary_.accesses[access].size};
  std::vector<bool> is_in_address(summary_.nodes.size());
  for (const NodeId root : address)
    visit_nodes(summary_, root, is_in_address, [](NodeId) {});

  // A choice comes just before its first use, since the evaluator keeps what it has once computed.
  std::vector<Turn> turns;
  std::vector<bool> seen(summary_.nodes.size());
  const auto add_choices = [&](NodeId root) {
    visit_nodes(summary_, root, seen, [&](NodeId id) {
      if (summary_.nodes[id].op == abi::Op::select && is_in_address[id])
        turns.push_back({.kind = Turn::Kind::choice, .item = summary_.nodes[id].a});
    });
  };
  for (const auto& [kind, item] : scopes_of(summary_, access)) {
    if (kind == abi::Step::Kind::guard)
      add_choices(item);
    turns.push_back({.kind = kind == abi::Step::Kind::guard ? Turn::Kind::guard : Turn::Kind::loop, .item = item});
  }
  std::ranges::for_each(address, add_choices);
  return turns;
}

/// Most guards are checks that pass. The quotients and choices in them would only burden the footprint.
bool Cases::always_holds(NodeId guard) {
  const Evaluator::Mark before = evaluator_.mark();
  const bool may_fail = evaluator_.is_possible({guard, false});
  evaluator_.rewind(before);
  return !may_fail;
}

bool Cases::for_each_case(Turn turn, const std::function<bool(bool)>& use) {
  return evaluator_.for_each_way({turn.item, true}, use) ||
         (turn.kind == Turn::Kind::choice && evaluator_.for_each_way({turn.item, false}, use));
}

/// Arrives at most `room` times. A turn with more cases than that is taken as a whole.
void Cases::follow(std::span<const Turn> turns, std::size_t room, const std::function<void()>& arrive) {
  for (; !turns.empty(); turns = turns.subspan(1)) {
    const Turn turn = turns.front();
    if (--turns_left_ < 0)
      return;
    if (turn.kind == Turn::Kind::loop) {
      evaluator_.enter_loop(summary_.loops[turn.item]);
      continue;
    }
    if (turn.kind == Turn::Kind::guard && always_holds(turn.item))
      continue;
    const Evaluator::Assumed assumed =
        turn.kind == Turn::Kind::guard ? evaluator_.assume({turn.item}) : Evaluator::Assumed::roughly;
    if (assumed == Evaluator::Assumed::impossible)
      return;
    std::size_t count = 0;
    if (assumed == Evaluator::Assumed::faithfully || !varies_[turn.item] ||
        for_each_case(turn, [&](bool) { return ++count > room; }) || count == 1)
      continue;
    for_each_case(turn, [&](bool) {
      follow(turns.subspan(1), room / std::max<std::size_t>(count, 1), arrive);
      return false;
    });
    return;
  }
  arrive();
}

const std::optional<std::vector<Footprint>>& Cases::of(std::uint32_t access) {
  const auto [entry, is_new] = known_.try_emplace(access);
  if (!is_new || turns_left_ < 0)
    return entry->second;
  std::vector<Footprint> footprints;
  const Evaluator::Mark before = evaluator_.mark();
  follow(way_to(access), max_cases, [&] { footprints.push_back(footprint_of(summary_.accesses[access], evaluator_)); });
  evaluator_.rewind(before);
  if (turns_left_ >= 0)
    entry->second = std::move(footprints);
  return entry->second;
}

} // namespace ferry::prover
