#include "launch/proof.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"
#include "launch/index_arrays.hpp"
#include "prover/quick.hpp"

#include <cassert>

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

/// Puts the question to the prover, and stores the answer in `proof`. Fails on a race or a certain fault.
void ask(const BoundKernel& kernel, const prover::Question& question, BoundKernel::Proof& proof) {
  assert(question.writes.data() == proof.writes.data() && "the prover fills in the proof's writes");
  const auto note_writes = [&] {
    proof.is_overwritten.resize(question.arrays.size());
    for (std::size_t leaf = 0; leaf < question.arrays.size(); ++leaf) {
      const std::uint32_t array = question.arrays[leaf];
      proof.writes[leaf] = proof.writes[array];
      proof.is_overwritten[leaf] = question.unread_bytes[array] != 0 &&
                                   proof.writes[array].certain.contains({.end = question.unread_bytes[array]});
    }
  };
  if (const std::optional<prover::Clearance> cleared = prover::clear_quickly(question)) {
    proof.hoisted_checks_pass = true;
    proof.may_fault = question.summary.has_other_faults || cleared->may_fail;
    return note_writes();
  }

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

  proof.hoisted_checks_pass = true;
  proof.may_fault = question.summary.has_other_faults;
  for (std::size_t k = 0; k < checks.size(); ++k)
    if (answer.checks[k] == prover::Outcome::may_fail) {
      proof.may_fault = true;
      proof.hoisted_checks_pass &= !checks[k].hoisted;
    }
  note_writes();
}

} // namespace

BoundKernel::Proof& prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                                 std::span<const std::uint64_t> block) {
  const abi::Summary& summary = kernel.plan->summary;
  const std::size_t rank = kernel.plan->indices.size();
  // The facts are all that the proof depends on: the inputs, which leaves are the same array, the shape, and the sizes
  // of the leaves that may be overwritten.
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

  std::uint64_t sum = 0;
  for (const std::int64_t fact : facts)
    sum += static_cast<std::uint64_t>(fact);
  for (BoundKernel::Proof& earlier : kernel.proofs)
    if (earlier.sum_of_facts == sum && std::ranges::equal(earlier.facts, facts))
      return earlier;

  const std::span<const std::int64_t> inputs = std::span(facts).first(summary.inputs.size());
  const std::pmr::vector<std::uint32_t> arrays(facts.begin() + std::ssize(inputs), arrays_end, facts.get_allocator());
  // An array need not be sent if no leaf reads it and the kernel is sure to write all of it. Ask about those arrays.
  std::pmr::vector<std::int64_t> unread_bytes(arrays.size(), facts.get_allocator());
  for (std::size_t k = 0; k < arrays.size(); ++k)
    if (reach.leaves[k].leaf->written)
      unread_bytes[arrays[k]] = static_cast<std::int64_t>(reach.leaves[k].host.size());
  for (std::size_t k = 0; k < arrays.size(); ++k)
    if (reach.leaves[k].leaf->read)
      unread_bytes[arrays[k]] = 0;

  BoundKernel::Proof& proof = kernel.proofs.at(kernel.oldest_proof);
  proof.facts.clear();
  proof.index_editions.clear();
  proof.launches_with_those = 0;
  proof.writes.resize(arrays.size());
  const Profile::Timer timer(Profile::Kind::proof, kernel.plan->name, *kernel.site);
  ask(kernel,
      {.summary = summary,
       .domain = domain,
       .rank = rank,
       .inputs = inputs,
       .arrays = arrays,
       .unread_bytes = unread_bytes,
       .writes = proof.writes},
      proof);
  proof.facts.assign(facts.begin(), facts.end());
  proof.sum_of_facts = sum;
  kernel.oldest_proof = (kernel.oldest_proof + 1) % kernel.proofs.size();
  return proof;
}

bool passes_with_its_indices(const BoundKernel& kernel, BoundKernel::Proof& proof, const abi::Domain& domain,
                             const Reach& reach, const Placement& placement) {
  const abi::Summary& summary = kernel.plan->summary;
  if (summary.has_other_faults || kernel.index_leaves.empty())
    return false;
  bool is_unchanged = !proof.index_editions.empty();
  std::uint64_t bytes = 0;
  proof.index_editions.resize(reach.leaves.size());
  for (const std::uint32_t leaf : kernel.index_leaves) {
    const std::pair now(reach.leaves[leaf].host, placement.edition_on_both(reach.leaves[leaf]));
    is_unchanged &= std::exchange(proof.index_editions[leaf], now) == now;
    bytes += now.first.size();
  }
  // Reading a MiB takes about as long as a wait, and the second proof as long as a few.
  const std::uint64_t worthwhile = 4 + (bytes >> 20);
  if (!is_unchanged) {
    proof.earlier_ones_lasted = std::exchange(proof.launches_with_those, 0) >= worthwhile;
    proof.passes_with_those = false;
  }
  if (++proof.launches_with_those != (proof.earlier_ones_lasted ? 1 : worthwhile))
    return proof.passes_with_those;

  const Profile::Timer timer(Profile::Kind::proof, kernel.plan->name, *kernel.site);
  // Remember measurements by address, since the list of a Scatter is often a second leaf as well.
  std::map<std::tuple<std::uintptr_t, std::uintptr_t, unsigned>, prover::Interval> measured;
  const prover::Measure measure = [&](std::uint32_t leaf, unsigned bits) {
    const auto& [host, edition] = proof.index_editions[leaf];
    const auto [known, is_new] =
        measured.try_emplace({host.begin, host.end, bits}, prover::Interval::of_width(bits, true));
    if (is_new && edition != 0)
      known->second = range_of_numbers(host, bits);
    return known->second;
  };
  const std::span<const std::int64_t> facts = proof.facts;
  const auto firsts = facts.subspan(summary.inputs.size(), reach.leaves.size());
  const prover::Answer answer = prover::prove({.summary = summary,
                                               .domain = domain,
                                               .rank = kernel.plan->indices.size(),
                                               .inputs = facts.first(summary.inputs.size()),
                                               .arrays = std::vector<std::uint32_t>(firsts.begin(), firsts.end()),
                                               .measure = &measure},
                                              0);
  return proof.passes_with_those = std::ranges::count(answer.checks, prover::Outcome::may_fail) == 0;
}

} // namespace ferry::runtime
