#include "launch/proof.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"
#include "launch/index_arrays.hpp"
#include "memory/handles.hpp"
#include "memory/lazy_transfers.hpp"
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

[[noreturn]] void refuse_fault(const BoundKernel& kernel, const prover::Witness& witness) {
  abi::FaultRecord record{.site = kernel.plan->summary.checks[witness.check].fault};
  std::ranges::copy(witness.index, record.index);
  std::ranges::copy(witness.detail, record.detail);
  fail(describe_fault(record, *kernel.plan, *kernel.site, "would fail"));
}

/// Puts the question to the prover, and stores the answer in `proof`.
void answer_into(Proof& proof, const prover::Question& question) {
  proof.fault.reset();
  proof.collisions.clear();
  proof.doubts.clear();
  proof.hoisted_checks_pass = true;
  proof.may_fault = question.summary.has_other_faults;
  if (const std::optional<prover::Clearance> cleared =
          question.measure == nullptr ? prover::clear_quickly(question) : std::nullopt) {
    proof.may_fault |= cleared->may_fail;
    return;
  }
  prover::Answer answer = prover::prove(question);
  proof.fault = answer.fault;
  proof.collisions = std::move(answer.collisions);
  proof.doubts = std::move(answer.doubts);
  for (std::size_t k = 0; k < answer.checks.size(); ++k)
    if (answer.checks[k] == prover::Outcome::may_fail) {
      proof.may_fault = true;
      proof.hoisted_checks_pass &= !question.summary.checks[k].hoisted;
    }
}

} // namespace

prover::Interval LaunchProver::measure(const prover::Numbers& numbers) {
  const ReachedLeaf& list = reach_.leaves[numbers.leaf];
  const prover::Interval anything = prover::Interval::of_width(numbers.bits, true);
  HostRange host = addresses_of(numbers.bytes, list);
  HostRange array = list.host;
  if (list.leaf->is_pointer && list.count == max_array_bytes) // Its array is not settled yet.
    array = array_for_reading(list, host, reach_, lazy_);
  if (!host.overlaps(array))
    return anything;
  const std::size_t stride = numbers.stride;
  const std::uintptr_t first = list.origin + numbers.bytes.begin;
  host = host.within(array);
  host.begin += std::min((stride - ((host.begin - first) % stride)) % stride, host.size());

  std::deque<Proofs::Measurement>& known = kernel_.proofs.measurements;
  const std::uint64_t now = host.size() != 0 ? edition(host, false) : 0;
  for (const Proofs::Measurement& earlier : known)
    if (earlier.edition == now && earlier.host == host && earlier.stride == numbers.stride &&
        earlier.bits == numbers.bits)
      return earlier.range;
  std::vector<std::byte> fetched;
  const prover::Interval range =
      host.size() != 0
          ? range_of_numbers(HostRange::at(for_reading(host, {.file = ""}, fetched), host.size()), stride, numbers.bits)
          : anything;
  if (now != 0)
    known.push_front({.host = host, .stride = numbers.stride, .bits = numbers.bits, .edition = now, .range = range});
  if (constexpr std::size_t most = 256; known.size() > most)
    known.pop_back();
  return range;
}

/// Returns the proof for the block's present values and the present aliases.
Proof& LaunchProver::ask(bool measures) {
  const abi::Summary& summary = kernel_.plan->summary;
  const std::size_t rank = kernel_.plan->indices.size();
  std::pmr::vector<std::int64_t> facts(summary.inputs.size() + (2 * (aliases_.size() + rank)) + 1,
                                       reach_.leaves.get_allocator());
  auto next = facts.begin();
  for (const abi::Input& input : summary.inputs)
    *next++ = value_of(input, block_.words);
  next = std::copy_n(domain_.end, rank, std::copy_n(domain_.begin, rank, next));
  for (const auto& [first, shift] : aliases_) {
    *next++ = first;
    *next++ = shift;
  }
  *next = measures ? 1 : 0;

  Proof& proof = kernel_.proofs.find(facts);
  const auto is_unchanged = [&](const auto& measured) { return measure(measured.first) == measured.second; };
  if (!proof.facts.empty() && std::ranges::all_of(proof.measured, is_unchanged))
    return proof;

  const Profile::Timer timer(Profile::Kind::proof, kernel_.plan->name, *kernel_.site);
  proof.facts.clear();
  proof.measured.clear();
  proof.patience = {};
  proof.usage.resize(reach_.leaves.size());
  const prover::Measure measuring = [&](const prover::Numbers& numbers) {
    if (const auto known = std::ranges::find(proof.measured, numbers, [](const auto& entry) { return entry.first; });
        known != proof.measured.end())
      return known->second;
    return proof.measured.emplace_back(numbers, measure(numbers)).second;
  };
  answer_into(proof, {.summary = summary,
                      .domain = domain_,
                      .rank = rank,
                      .inputs = std::span(facts).first(summary.inputs.size()),
                      .aliases = aliases_,
                      .usage = proof.usage,
                      .measure = measures ? &measuring : nullptr});
  proof.facts.assign(facts.begin(), facts.end());
  return proof;
}

/// Asks where the launch would go if no pointer had bounds and no leaves overlapped, and settles the parts by that.
Proof& LaunchProver::survey(bool measures) {
  if (kernel_.has_pointers) {
    open_pointers(reach_);
    block_.store_bounds();
  }
  Proof& proof = ask(measures);
  settled_ = settle_parts(reach_, proof.usage, lazy_);
  if (kernel_.has_pointers)
    block_.store_bounds();
  return proof;
}

/// Leaves whose parts overlap count as one array, as do those that overlap a common third.
void LaunchProver::find_aliases() {
  const std::pmr::vector<LeafGroup> groups = group_leaves(reach_.leaves);
  for (const ReachedLeaf& reached : reach_.leaves) {
    const auto group =
        std::ranges::find_if(groups, [&](const LeafGroup& some) { return some.host.overlaps(reached.part); });
    const auto first =
        static_cast<std::uint32_t>((group != groups.end() ? group->first : reached.leaf) - kernel_.plan->leaves.data());
    aliases_.push_back(
        {.first = first, .shift = static_cast<std::int64_t>(reached.origin - reach_.leaves[first].origin)});
  }
}

/// A launch value is read once, before the launch, so it would miss what the kernel writes to it. The same goes for a
/// list that is inspected.
std::optional<LaunchProver::Overlap> LaunchProver::find_overlap(const Proof& proof) const {
  static const abi::Name subscript_name{.path = "a subscript"};
  for (const ReachedLeaf& writer : reach_.leaves) {
    if (writer.written.size() == 0)
      continue;
    for (const abi::Value& value : kernel_.plan->values)
      if (value.kind == abi::ValueKind::bytes && value.borrowed && range_of(value, reach_).overlaps(writer.written))
        return Overlap{value.name, writer.leaf->name};
    for (const abi::Object& object : kernel_.plan->objects)
      if (const abi::Subscript& subscript = object.subscript; subscript.object != abi::none)
        if (const std::uintptr_t at = reach_.objects[subscript.object].host.begin + subscript.offset;
            writer.written.overlaps({.begin = at, .end = at + subscript.size}))
          return Overlap{subscript_name, writer.leaf->name};
    if (!proof.doubts.empty())
      for (const ReachedLeaf& list : reach_.leaves)
        if (list.leaf->inspector_reads == abi::Scrutiny::always && list.part.overlaps(writer.written))
          return Overlap{list.leaf->name, writer.leaf->name};
  }
  return std::nullopt;
}

Proof& LaunchProver::prove() {
  Proof* proof = &survey(false);
  const auto refine = [&](bool measures) {
    if (has_written_aliases(reach_.leaves))
      find_aliases();
    if (settled_.lost == nullptr && (settled_.is_clipped || has_aliases())) {
      proof = &ask(measures);
      narrow_parts(reach_, proof->usage);
    }
  };
  // Measuring the index arrays costs time, so it is kept for a launch that has no bounds or no proof without it.
  const bool can_measure = !kernel_.index_leaves.empty();
  if (!can_measure || !settled_.has_guesses)
    refine(false);
  if (can_measure && (settled_.has_guesses || (has_aliases() && !proof->collisions.empty()) || find_overlap(*proof))) {
    aliases_.clear();
    proof = &survey(true);
    refine(true);
    // An index array that the launch writes under another name has no range to rely on.
    const auto is_written = [&](std::uint32_t leaf) {
      return std::ranges::any_of(
          reach_.leaves, [&](const ReachedLeaf& other) { return other.written.overlaps(reach_.leaves[leaf].part); });
    };
    if (std::ranges::any_of(kernel_.index_leaves, is_written)) {
      aliases_.clear();
      proof = &survey(false);
      refine(false);
    }
  }

  if (const ReachedLeaf* lost = settled_.lost)
    fail(location(*kernel_.site), ": Ferry cannot tell how much memory kernel '", kernel_.plan->name,
         "' reaches through the pointer '", lost->leaf->name.spell(kernel_.site->arguments),
         "', which is not in an allocation or a variable that it knows of: pass a std::span instead");
  if (proof->fault)
    refuse_fault(kernel_, *proof->fault);
  if (!proof->collisions.empty())
    refuse_collision(kernel_, proof->collisions.front());
  if (const std::optional<Overlap> overlap = find_overlap(*proof))
    fail(location(*kernel_.site), ": '", overlap->read.spell(kernel_.site->arguments), "' overlaps '",
         overlap->written.spell(kernel_.site->arguments), "', which kernel '", kernel_.plan->name,
         "' writes: pass a copy of it");
  return *proof;
}

bool LaunchProver::passes_with_its_indices(Proof& proof) {
  if (kernel_.plan->summary.has_other_faults || kernel_.index_leaves.empty() || has_aliases())
    return false;
  Proof::Patience& patience = proof.patience;
  bool is_unchanged = !patience.editions.empty();
  bool has_editions = true;
  std::uint64_t bytes = 0;
  patience.editions.resize(kernel_.index_leaves.size());
  for (std::size_t k = 0; k < patience.editions.size(); ++k) {
    const HostRange part = reach_.leaves[kernel_.index_leaves[k]].part;
    const std::pair now(part, part.size() != 0 ? edition(part, true) : 1);
    is_unchanged &= std::exchange(patience.editions[k], now) == now;
    has_editions &= now.second != 0;
    bytes += part.size();
  }
  // Reading a MiB takes about as long as a wait, and the second proof as long as a few.
  const std::uint64_t worthwhile = 3 + (bytes >> 20);
  const bool has_lasted = patience.launches >= worthwhile;
  if (!is_unchanged) {
    if (patience.launches != 0)
      patience.earlier_ones_lasted = has_lasted;
    patience.launches = 0;
    patience.passes = false;
  }
  if (!has_editions) // The host has just changed an array, which this launch will send.
    return has_lasted && !ask(true).may_fault;
  if (++patience.launches == (patience.earlier_ones_lasted ? 1 : worthwhile))
    patience.passes = !ask(true).may_fault;
  return patience.passes;
}

} // namespace ferry::runtime
