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
    if (summary.nodes[id].op != abi::Op::load) // No case tells more of what was loaded.
      visit_nodes(summary, operand, seen, visit);
  visit(id);
}

} // namespace

Cases::Cases(const Question& question, Evaluator& evaluator) : summary_(question.summary), evaluator_(evaluator) {
  for (const abi::Node& node : summary_.nodes)
    varies_.push_back(node.op == abi::Op::index || node.op == abi::Op::counter ||
                      (node.op != abi::Op::load &&
                       std::ranges::any_of(Operands(node), [&](NodeId operand) { return bool{varies_[operand]}; })));
}

/// Returns the conditions and loops around an access, and the access, as a stack with the outermost on top.
std::vector<Cases::Turn> Cases::way_to(std::uint32_t access) const {
  std::vector<Turn> turns;
  for (const auto& [kind, item] : summary_.steps) {
    if (kind == abi::Step::Kind::access && item == access)
      break;
    if (kind == abi::Step::Kind::condition || kind == abi::Step::Kind::loop)
      turns.push_back(
          {.kind = kind == abi::Step::Kind::condition ? Turn::Kind::condition : Turn::Kind::loop, .item = item});
    else if (kind == abi::Step::Kind::leave)
      turns.pop_back();
  }
  turns.push_back({.kind = Turn::Kind::access, .item = access});
  std::ranges::reverse(turns);
  return turns;
}

/// Pushes the choices within a turn. They must be decided before it, since the evaluator keeps what it has once
/// computed. Choices that depend on a loop's counter are left out, since the counter has no value before the loop.
void Cases::add_choices(Turn turn, std::vector<Turn>& ahead) const {
  std::vector<NodeId> roots = {turn.item};
  if (turn.kind == Turn::Kind::loop)
    roots = summary_.loops[turn.item].tests;
  else if (turn.kind == Turn::Kind::access)
    roots = {summary_.accesses[turn.item].offset, summary_.accesses[turn.item].size};

  std::vector<bool> seen(summary_.nodes.size());
  std::vector<bool> must_wait(summary_.nodes.size());
  const std::ptrdiff_t earlier = std::ssize(ahead);
  for (const NodeId root : roots)
    visit_nodes(summary_, root, seen, [&](NodeId id) {
      const abi::Node& node = summary_.nodes[id];
      must_wait[id] = (turn.kind == Turn::Kind::loop && id == summary_.loops[turn.item].counter) ||
                      std::ranges::any_of(Operands(node), [&](NodeId operand) { return bool{must_wait[operand]}; });
      const bool is_choice =
          node.op == abi::Op::select || (node.op == abi::Op::zext && summary_.nodes[node.a].bits == 1);
      if (is_choice && varies_[node.a] && !must_wait[node.a])
        ahead.push_back({.kind = Turn::Kind::choice, .item = node.a, .is_expanded = true});
    });
  std::reverse(ahead.begin() + earlier, ahead.end());
}

/// Most conditions are checks that pass. The quotients and choices in them would only burden the footprint.
bool Cases::always_holds(NodeId condition) {
  const Evaluator::Mark before = evaluator_.mark();
  const bool may_fail = evaluator_.is_possible({condition, false});
  evaluator_.rewind(before);
  return !may_fail;
}

bool Cases::for_each_case(Turn turn, const std::function<bool(bool)>& use) {
  return evaluator_.for_each_way({turn.item, true}, use) ||
         (turn.kind == Turn::Kind::choice && evaluator_.for_each_way({turn.item, false}, use));
}

/// Stops counting once it is past `most`. What depends on no index or counter is not worth splitting, and is one case.
std::size_t Cases::count_cases(Turn turn, std::size_t most) {
  if (!varies_[turn.item])
    return 1;
  std::size_t count = 0;
  for_each_case(turn, [&](bool) { return ++count > most; });
  return count;
}

/// Finds at most `room` cases. A turn with more than that is taken as a whole.
void Cases::follow(std::vector<Turn> ahead, std::size_t room, std::vector<Footprint>& found) {
  while (!ahead.empty() && --turns_left_ >= 0) {
    const Turn turn = ahead.back();
    ahead.pop_back();
    if (!turn.is_expanded) {
      if (turn.kind == Turn::Kind::condition && always_holds(turn.item))
        continue;
      ahead.push_back({.kind = turn.kind, .item = turn.item, .is_expanded = true});
      add_choices(turn, ahead);
    } else if (turn.kind == Turn::Kind::access) {
      found.push_back(footprint_of(summary_.accesses[turn.item], evaluator_));
    } else if (turn.kind == Turn::Kind::loop) {
      evaluator_.enter_loop(summary_.loops[turn.item]);
    } else if (turn.kind == Turn::Kind::condition && evaluator_.assume({turn.item}) == Evaluator::Assumed::impossible) {
      return;
    } else if (const std::size_t count = count_cases(turn, room); count > 1 && count <= room) {
      for_each_case(turn, [&](bool) {
        follow(ahead, room / count, found);
        return false;
      });
      return;
    }
  }
}

const std::optional<std::vector<Footprint>>& Cases::of(std::uint32_t access) {
  const auto [entry, is_new] = known_.try_emplace(access);
  if (!is_new || turns_left_ < 0)
    return entry->second;
  std::vector<Footprint> footprints;
  const Evaluator::Mark before = evaluator_.mark();
  follow(way_to(access), max_cases, footprints);
  evaluator_.rewind(before);
  if (turns_left_ >= 0)
    entry->second = std::move(footprints);
  return entry->second;
}

} // namespace ferry::prover
