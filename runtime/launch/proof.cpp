#include "launch/proof.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"
#include "prover/prover.hpp"

namespace ferry::runtime {
namespace {

[[noreturn]] void refuse_collision(const BoundKernel& kernel, prover::Collision pair) {
  const abi::Access& write = kernel.plan->summary.accesses[pair.first];
  const abi::Access& other = kernel.plan->summary.accesses[pair.second];
  const auto name = [&](const abi::Access& access) {
    return "'" + kernel.plan->leaves[access.leaf].name.spell(kernel.site->arguments) + "'";
  };
  const std::string where = write.location.empty() ? location(*kernel.site) : write.location;
  fail(where, ": kernel '", kernel.plan->name, "' has a race with these arguments: one index may write an element of ",
       name(write), " that another ", writes(other.kind) ? "writes" : "reads",
       other.leaf != write.leaf ? " as " + name(other) : "",
       other.location.empty() || other.location == where ? "" : " at " + other.location, " (launched at ",
       location(*kernel.site), ")");
}

bool ask(const BoundKernel& kernel, const prover::Question& question) {
  const prover::Answer answer = prover::prove(question);
  const std::vector<abi::Check>& checks = question.summary.checks;
  if (const std::optional<prover::Witness>& witness = answer.fault) {
    abi::FaultRecord record{.site = checks[witness->check].fault};
    std::ranges::copy(witness->index, record.index);
    std::ranges::copy(witness->detail, record.detail);
    fail(describe_fault(record, *kernel.plan, *kernel.site, "would fail"));
  }
  if (!answer.collisions.empty())
    refuse_collision(kernel, answer.collisions.front());
  for (std::size_t k = 0; k < checks.size(); ++k)
    if (checks[k].hoisted && answer.checks[k] == prover::Outcome::may_fail)
      return false;
  return true;
}

} // namespace

bool prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                  std::span<const std::uint64_t> block) {
  const abi::Summary& summary = kernel.plan->summary;
  const std::size_t rank = kernel.plan->indices.size();
  // All that the proof depends on: the inputs, which leaves are one array, and the shape.
  std::pmr::vector<std::int64_t> facts(summary.inputs.size() + reach.leaves.size() + (2 * rank),
                                       reach.leaves.get_allocator());
  auto next = facts.begin();
  for (const abi::Input& input : summary.inputs)
    std::memcpy(&*next++, std::as_bytes(block).data() + input.position, input.bytes);
  for (const ReachedLeaf& leaf : reach.leaves)
    *next++ = (leaf.host.size() == 0 ? &leaf : &*std::ranges::find(reach.leaves, leaf.host, &ReachedLeaf::host)) -
              reach.leaves.data();
  std::copy_n(domain.end, rank, std::copy_n(domain.begin, rank, next));

  for (const BoundKernel::Proof& earlier : kernel.proofs)
    if (std::ranges::equal(earlier.facts, facts))
      return earlier.hoisted_checks_pass;

  const std::span<const std::int64_t> inputs = std::span(facts).first(summary.inputs.size());
  const std::vector<std::uint32_t> arrays(facts.begin() + std::ssize(inputs), next);
  const bool pass =
      ask(kernel, {.summary = summary, .domain = domain, .rank = rank, .inputs = inputs, .arrays = arrays});
  std::ranges::rotate(kernel.proofs, kernel.proofs.end() - 1);
  kernel.proofs.front().facts.assign(facts.begin(), facts.end());
  kernel.proofs.front().hoisted_checks_pass = pass;
  return pass;
}

} // namespace ferry::runtime
