#include "launch/proof.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"
#include "devices/stream_scope.hpp"
#include "launch/index_arrays.hpp"
#include "memory/handles.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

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
  fail(describe_fault(record, *kernel.plan, *kernel.site, "would fail", kernel.folded));
}

} // namespace

prover::Interval LaunchProver::measure(const prover::Numbers& numbers) {
  const ReachedLeaf& list = reach_.leaves[numbers.leaf];
  const prover::Interval anything = prover::Interval::of_width(numbers.bits, true);
  HostRange host = addresses_of(numbers.bytes, list);
  HostRange array = list.host;
  if (list.leaf->is_pointer && list.count == max_array_bytes) // Its array is not settled yet.
    array = array_for_reading(list, host, reach_, lazy_);
  // Reading lent memory would have a scope wait, and a graph may run with other contents.
  if (!host.overlaps(array) || (current_scope() != nullptr && immortal<Holdings>().lacks_host_copy(host)))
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
  const prover::Measure measuring = [this](const prover::Numbers& numbers) { return measure(numbers); };
  Proof& proof = proofs_.find({.domain = domain_,
                               .block = block_.words,
                               .aliases = aliases_,
                               .measure = measures ? &measuring : nullptr,
                               .must_be_exact = must_be_exact_ || kernel_.plan->has_arena()});
  has_measured_ |= measures;
  has_used_general_ |= proof.is_general;
  return proof;
}

/// Asks where the launch would go if no pointer had bounds and no leaves overlapped, and settles the parts by that.
Proof& LaunchProver::survey(bool measures) {
  open_pointers(reach_);
  block_.store_bounds();
  Proof& proof = ask(measures);
  settled_ = settle_parts(reach_, proof.usage, lazy_);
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
  for (const RowAlias& inside : reach_.row_aliases)
    for (const prover::Alias old = aliases_[inside.leaf]; prover::Alias& alias : aliases_)
      if (alias.first == old.first)
        alias = {.first = inside.level, .shift = alias.shift - old.shift + inside.shift};
}

/// A launch value is read once, before the launch, so it would miss what the kernel writes to it. The same goes for a
/// list that is inspected.
std::optional<LaunchProver::Overlap> LaunchProver::find_overlap(const Proof& proof) const {
  static const abi::Name subscript_name{.path = "a subscript"};
  HostRange all_written;
  for (const ReachedLeaf& reached : reach_.leaves)
    if (reached.written.size() != 0)
      all_written = all_written.size() != 0 ? all_written.hull(reached.written) : reached.written;
  const auto writer_of = [&](HostRange read) -> const abi::Leaf* {
    if (all_written.overlaps(read))
      for (const ReachedLeaf& writer : reach_.leaves)
        if (writer.written.overlaps(read))
          return writer.leaf;
    return nullptr;
  };

  for (const abi::Value* value : kernel_.values.copied)
    if (const abi::Leaf* writer = value->borrowed ? writer_of(range_of(*value, reach_)) : nullptr)
      return Overlap{value->name, writer->name};
  for (const abi::Object& object : kernel_.plan->objects)
    if (const abi::Subscript& subscript = object.subscript; subscript.object != abi::none) {
      const std::uintptr_t at = reach_.objects[subscript.object].host.begin + subscript.offset;
      if (const abi::Leaf* writer = writer_of({.begin = at, .end = at + subscript.size}))
        return Overlap{subscript_name, writer->name};
    }
  if (!proof.doubts.empty())
    for (const ReachedLeaf& list : reach_.leaves)
      if (const abi::Leaf* writer =
              list.leaf->inspector_reads == abi::Scrutiny::always ? writer_of(list.part) : nullptr)
        return Overlap{list.leaf->name, writer->name};
  return std::nullopt;
}

Proof& LaunchProver::settle() {
  aliases_.clear();
  Proof* proof = &survey(false);
  const auto refine = [&](bool measures) {
    if (has_written_aliases(reach_.leaves) || !reach_.row_aliases.empty())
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
  return *proof;
}

Proof& LaunchProver::prove() {
  if (!reach_.row_aliases.empty() || !assume_own_arrays(reach_, kernel_.pointers))
    return judge();
  block_.store_bounds();
  const abi::Plan& plan = *kernel_.plan;
  std::pmr::vector<std::uint64_t> key((2 * plan.indices.size()) + plan.summary.inputs.size(),
                                      reach_.leaves.get_allocator());
  std::uint64_t* next = key.data();
  for (std::size_t d = 0; d < plan.indices.size(); ++d) {
    *next++ = domain_.begin[d];
    *next++ = domain_.end[d];
  }
  for (const abi::Input& input : plan.summary.inputs)
    *next++ = input.value_in(block_.words);
  if (Proof* known = precedents_.find(key)) {
    narrow_parts(reach_, known->usage);
    if (!has_written_aliases(reach_.leaves) && !find_overlap(*known))
      return *known;
    return judge();
  }

  Proof& proof = judge();
  // A launch whose values are new is unlikely to come again either.
  if (proof.is_reused && !has_measured_ && !has_aliases() && settled_.has_only_own_arrays)
    precedents_.add(key, proof);
  return proof;
}

std::pair<Proof*, bool> LaunchProver::decide() {
  Proof& proof = settle();
  if (settled_.lost == nullptr && !proof.fault && proof.collisions.empty() && !find_overlap(proof)) [[likely]]
    return {&proof, true};
  // No launch is refused only because a general proof is less exact.
  return has_used_general_ && !std::exchange(must_be_exact_, true) ? decide() : std::pair(&proof, false);
}

Proof& LaunchProver::judge() {
  const auto [proof, is_accepted] = decide();
  if (is_accepted) [[likely]]
    return *proof;
  if (const ReachedLeaf* lost = settled_.lost)
    fail(location(*kernel_.site), ": Ferry cannot tell how much memory kernel '", kernel_.plan->name,
         "' reaches through the pointer '", lost->leaf->name.spell(kernel_.site->arguments),
         "', which is not in an allocation or a variable that it knows of: pass a std::span instead");
  if (proof->fault)
    refuse_fault(kernel_, *proof->fault);
  if (!proof->collisions.empty())
    refuse_collision(kernel_, proof->collisions.front());
  const auto [read, written] = *find_overlap(*proof); // NOLINT(bugprone-unchecked-optional-access): no other cause.
  fail(location(*kernel_.site), ": '", read.spell(kernel_.site->arguments), "' overlaps '",
       written.spell(kernel_.site->arguments), "', which kernel '", kernel_.plan->name, "' writes: pass a copy of it");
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
