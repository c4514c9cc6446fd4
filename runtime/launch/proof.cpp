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

/// Nothing that the array held is of use if no leaf reads it, and the kernel is sure to write all of it.
std::vector<std::uint32_t> unread_arrays(const Reach& reach, std::span<const std::uint32_t> arrays) {
  std::vector<std::uint32_t> unread;
  for (std::size_t k = 0; k < arrays.size(); ++k)
    if (reach.leaves[k].leaf->written && std::ranges::find(unread, arrays[k]) == unread.end())
      unread.push_back(arrays[k]);
  for (std::size_t k = 0; k < arrays.size(); ++k)
    if (reach.leaves[k].leaf->read)
      std::erase(unread, arrays[k]);
  return unread;
}

BoundKernel::Proof ask(const BoundKernel& kernel, const Reach& reach, const prover::Question& question) {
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

  BoundKernel::Proof proof{.hoisted_checks_pass = true, .may_fault = question.summary.has_other_faults};
  for (std::size_t k = 0; k < checks.size(); ++k)
    if (answer.checks[k] == prover::Outcome::may_fail) {
      proof.may_fault = true;
      proof.hoisted_checks_pass &= !checks[k].hoisted;
    }
  proof.is_overwritten.resize(reach.leaves.size());
  for (std::size_t k = 0; k < question.unread.size(); ++k)
    for (std::size_t leaf = 0; leaf < reach.leaves.size(); ++leaf)
      if (question.arrays[leaf] == question.unread[k])
        proof.is_overwritten[leaf] = answer.overwritten[k] >= reach.leaves[leaf].host.size();
  return proof;
}

} // namespace

const BoundKernel::Proof& prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                                       std::span<const std::uint64_t> block) {
  const abi::Summary& summary = kernel.plan->summary;
  const std::size_t rank = kernel.plan->indices.size();
  // All that the proof depends on: the inputs, which leaves are one array, the shape, and the sizes of those
  // that may be overwritten.
  std::pmr::vector<std::int64_t> facts(summary.inputs.size() + (2 * (reach.leaves.size() + rank)),
                                       reach.leaves.get_allocator());
  auto next = facts.begin();
  for (const abi::Input& input : summary.inputs)
    *next++ = value_of(input, block);
  for (const ReachedLeaf& leaf : reach.leaves)
    *next++ = (leaf.host.size() == 0 ? &leaf : &*std::ranges::find(reach.leaves, leaf.host, &ReachedLeaf::host)) -
              reach.leaves.data();
  const auto arrays_end = next;
  next = std::copy_n(domain.end, rank, std::copy_n(domain.begin, rank, next));
  for (const ReachedLeaf& leaf : reach.leaves)
    *next++ = leaf.leaf->written && !leaf.leaf->read ? static_cast<std::int64_t>(leaf.host.size()) : 0;

  for (const BoundKernel::Proof& earlier : kernel.proofs)
    if (std::ranges::equal(earlier.facts, facts))
      return earlier;

  const std::span<const std::int64_t> inputs = std::span(facts).first(summary.inputs.size());
  const std::vector<std::uint32_t> arrays(facts.begin() + std::ssize(inputs), arrays_end);
  BoundKernel::Proof proof = ask(kernel, reach,
                                 {.summary = summary,
                                  .domain = domain,
                                  .rank = rank,
                                  .inputs = inputs,
                                  .arrays = arrays,
                                  .unread = unread_arrays(reach, arrays)});
  proof.facts.assign(facts.begin(), facts.end());
  std::ranges::rotate(kernel.proofs, kernel.proofs.end() - 1);
  return kernel.proofs.front() = std::move(proof);
}

} // namespace ferry::runtime
