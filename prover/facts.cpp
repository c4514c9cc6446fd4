#include "prover/facts.hpp"

#include "prover/arithmetic.hpp"
#include "prover/operands.hpp"

namespace ferry::prover {
namespace {

/// What a node's value depends on, from the least to the most.
enum class Dependence : std::uint8_t { none, inputs, indices };

/// Calls `visit` with each place outside `Summary::nodes` that names a node.
void for_each_root(abi::Summary& summary, const auto& visit) {
  for (abi::Loop& loop : summary.loops) {
    visit(loop.counter);
    std::ranges::for_each(loop.tests, visit);
  }
  for (abi::Check& check : summary.checks)
    for (std::uint32_t* root : {&check.fails, &check.first, &check.second})
      visit(*root);
  for (abi::Access& access : summary.accesses)
    for (std::uint32_t* root : {&access.offset, &access.size})
      visit(*root);
  for (abi::Step& step : summary.steps) // NOLINT(misc-const-correctness): one visitor changes it.
    if (step.kind == abi::Step::Kind::condition)
      visit(step.item);
}

/// Also gives `values` those of the constants.
std::vector<Dependence> find_dependences(std::span<const abi::Node> nodes, std::span<std::int64_t> values) {
  std::vector<Dependence> found;
  for (const abi::Node& node : nodes) {
    Dependence most = node.op == abi::Op::input ? Dependence::inputs : Dependence::none;
    for (const std::uint32_t operand : Operands(node))
      most = std::max(most, found[operand]);
    if (most == Dependence::none) {
      const std::optional<std::int64_t> folded =
          node.op == abi::Op::constant
              ? wrap(node.number, node.bits)
              : apply(node, nodes[node.a].bits, values[node.a], values[node.b], values[node.c]);
      values[found.size()] = folded.value_or(0);
      most = folded ? most : Dependence::indices;
    }
    found.push_back(node.op == abi::Op::load ? Dependence::indices : most);
  }
  return found;
}

} // namespace

Facts::Facts(const abi::Summary& summary) : rest_(summary), values_(summary.nodes.size()) {
  const std::vector<abi::Node>& nodes = summary.nodes;
  const std::vector<Dependence> dependences = find_dependences(nodes, values_);

  // A node is *kept* if the rest has it, and is *needed* if anything uses it.
  std::vector<bool> is_kept(nodes.size());
  for_each_root(rest_, [&](std::uint32_t root) { is_kept[root] = true; });
  std::vector<bool> is_needed = is_kept;
  for (std::size_t id = nodes.size(); id-- > 0;)
    for (const std::uint32_t operand : Operands(nodes[id])) {
      is_needed[operand] = is_needed[operand] || is_needed[id];
      is_kept[operand] = is_kept[operand] || (is_kept[id] && dependences[id] == Dependence::indices);
    }

  rest_.nodes.clear();
  std::vector<std::uint32_t> numbers(nodes.size());
  for (std::uint32_t id = 0; id < nodes.size(); ++id) {
    abi::Node node = nodes[id];
    if (is_needed[id] && dependences[id] == Dependence::inputs)
      operations_.push_back({.node = node, .result = id, .operand_bits = nodes[node.a].bits});
    if (!is_kept[id])
      continue;
    if (dependences[id] == Dependence::none) {
      node = {.op = abi::Op::constant, .bits = node.bits, .number = values_[id]};
    } else if (dependences[id] == Dependence::inputs) {
      node = {.op = abi::Op::input, .bits = node.bits, .number = std::ssize(sources_)};
      sources_.push_back(id);
    } else {
      for (std::uint32_t* operand : {&node.a, &node.b, &node.c})
        *operand = numbers[*operand];
    }
    numbers[id] = rest_.nodes.size();
    rest_.nodes.push_back(node);
  }
  rest_.inputs.assign(sources_.size(), {});
  for_each_root(rest_, [&](std::uint32_t& root) { root = numbers[root]; });
}

bool Facts::compute(std::span<const std::int64_t> inputs, std::span<std::int64_t> facts) {
  for (const auto& [node, result, operand_bits] : operations_) {
    const std::optional<std::int64_t> value =
        node.op == abi::Op::input ? wrap(inputs[node.number], node.bits)
                                  : apply(node, operand_bits, values_[node.a], values_[node.b], values_[node.c]);
    if (!value)
      return false;
    values_[result] = *value;
  }
  std::ranges::transform(sources_, facts.begin(), [&](std::uint32_t source) { return values_[source]; });
  return true;
}

} // namespace ferry::prover
