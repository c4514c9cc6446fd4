#include "launch/inspection.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "launch/argument_block.hpp"
#include "launch/shape.hpp"
#include "launch/variant.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

#include <bit>

namespace ferry::runtime {
namespace {

class Inspector : InspectedLaunch {
public:
  explicit Inspector(const InspectedLaunch& launch)
      : InspectedLaunch(launch), plan_(*kernel.plan), table_(plan_.leaves.size()) {
    for (std::size_t leaf = 0; leaf < table_.size(); ++leaf) {
      const ReachedLeaf& reached = reach.leaves[leaf];
      table_[leaf] = {.read_begin = offset_in(leaf, reached.read.begin),
                      .read_end = offset_in(leaf, reached.read.end),
                      .marked_end = INT64_MIN,
                      .collision = UINT64_MAX};
    }
    for (const prover::Collision& doubt : proof.doubts)
      plan_marks(first_alias_of(plan_.summary.accesses[doubt.first].leaf));
  }

  /// Returns all that an inspection's verdict depends on, or nothing if some of that may change unnoticed.
  [[nodiscard]] std::vector<std::uint64_t> facts(abi::Scrutiny least, LazyTransfers& lazy) const {
    std::vector<std::uint64_t> all(domain.begin, domain.begin + plan_.indices.size());
    all.insert(all.end(), domain.end, domain.end + plan_.indices.size());
    for (const abi::Value& value : plan_.values)
      if (value.inspector_reads >= least) {
        all.resize(all.size() + ((value.size + 7) / 8));
        std::memcpy(&all.back() + 1 - ((value.size + 7) / 8), std::as_bytes(block).data() + value.position, value.size);
      }
    for (std::size_t leaf = 0; leaf < table_.size(); ++leaf) {
      const abi::InspectedLeaf& entry = table_[leaf];
      if (entry.marked_end != INT64_MIN)
        all.insert(all.end(), {leaf, first_alias_of(leaf), static_cast<std::uint64_t>(entry.marked_begin),
                               static_cast<std::uint64_t>(entry.marked_end)});
      if (const ReachedLeaf& list = reach.leaves[leaf]; list.leaf->inspector_reads >= least && list.read.size() != 0) {
        const std::optional<std::uint64_t> held = immortal<Holdings>().edition(list.read, false);
        all.insert(all.end(), {list.origin, list.read.begin, list.read.end,
                               held ? *held : lazy.shelf_for(device).edition(list.read)});
        if (all.back() == 0)
          return {};
      }
    }
    return all;
  }

  [[nodiscard]] bool can_be_more_exact() const {
    const auto is_extra = [](const auto& data) { return data.inspector_reads == abi::Scrutiny::if_exact; };
    const auto may_change = [&](const ReachedLeaf& tested) {
      return is_extra(*tested.leaf) && std::ranges::any_of(reach.leaves, [&](const ReachedLeaf& other) {
               return other.written.overlaps(tested.read);
             });
    };
    return (std::ranges::any_of(plan_.leaves, is_extra) || std::ranges::any_of(plan_.values, is_extra)) &&
           std::ranges::none_of(reach.leaves, may_change);
  }

  /// Launches the passes, and returns the memory that starts with their table.
  [[nodiscard]] Allocation queue_passes(bool is_exact) const {
    std::uint64_t indices = 1;
    for (std::size_t d = 0; d < plan_.indices.size(); ++d)
      if (__builtin_mul_overflow(indices, domain.end[d] - domain.begin[d], &indices) || indices >= UINT32_MAX)
        fail(location(*kernel.site), ": Ferry can check where kernel '", plan_.name, "' writes only for fewer than ",
             UINT32_MAX, " indices: split the launch");
    const std::size_t table_bytes = std::span(table_).size_bytes();
    Allocation memory = allocate_or_fail(device, kernel, table_bytes + (marks_ * sizeof(std::uint32_t)), "inspection");
    std::vector<abi::InspectedLeaf> table = table_;
    for (const auto& [leaf, first_mark] : first_marks_)
      table[leaf].marks = reinterpret_cast<std::uint32_t*>(memory.data() + table_bytes) + first_mark;
    device.queue().store(memory.data(), table.data(), table_bytes);

    const auto [variant, geometry] = choose_variant(device, kernel, domain, 0);
    std::vector<Allocation> spilled;
    for (const std::uint64_t pass : {abi::clears_marks, abi::marks_writes, abi::compares_marks}) {
      std::pmr::vector<std::uint64_t> words(block.begin(), block.end());
      set_step(words, memory, pass + (is_exact ? abi::inspects_exactly : 0));
      spilled.push_back(spill_if_large(device, kernel, words));
      device.queue().launch_aside({device.kernels().load(kernel, variant), domain, plan_, geometry, words, true});
    }
    return memory;
  }

  void set_step(std::span<std::uint64_t> words, const Allocation& table, std::uint64_t step) const {
    for (const abi::Value& value : plan_.values)
      if (value.kind == abi::ValueKind::inspection)
        words[value.position / 8] = reinterpret_cast<std::uintptr_t>(table.data());
      else if (value.kind == abi::ValueKind::inspection_step)
        words[value.position / 8] = step;
  }

  /// Returns the message for a collision, if it finds one.
  [[nodiscard]] std::optional<std::string> run(bool is_exact) const {
    const Profile::Timer timer(Profile::Kind::proof, plan_.name, *kernel.site);
    const Allocation memory = queue_passes(is_exact);
    std::vector<abi::InspectedLeaf> table(table_.size());
    device.queue().drain().download(table.data(), memory.data(), std::span(table).size_bytes());
    const auto first = std::ranges::min_element(table, {}, &abi::InspectedLeaf::collision);
    if (first->collision == UINT64_MAX)
      return std::nullopt;
    return describe_collision(plan_, *kernel.site, first - table.begin(), first->collision, own_ranges(domain, plan_),
                              kernel.folded);
  }

private:
  [[nodiscard]] std::int64_t offset_in(std::size_t leaf, std::uintptr_t address) const {
    return static_cast<std::int64_t>(address - reach.leaves[leaf].origin);
  }
  [[nodiscard]] std::size_t first_alias_of(std::size_t leaf) const {
    return aliases.empty() ? leaf : aliases[leaf].first;
  }

  /// Gives a set of aliases one run of marks, for all that any of them writes.
  void plan_marks(std::size_t first) {
    if (std::ranges::count(reach.row_aliases, first, &RowAlias::level) != 0)
      fail(location(*kernel.site), ": Ferry cannot check where kernel '", plan_.name, "' writes '",
           plan_.leaves[first].name.spell(kernel.site->arguments), "', since it also has those rows by another name");
    if (const ReachedLeaf& level = reach.leaves[first]; level.leaf->is_level()) {
      const int shift = std::countr_zero(proof.usage[first].unit | static_cast<std::uint64_t>(level.marked.begin));
      std::tie(table_[first].marked_begin, table_[first].marked_end) = std::pair(level.marked.begin, level.marked.end);
      table_[first].unit_shift = shift;
      first_marks_.emplace_back(first, std::exchange(marks_, marks_ + (level.marked.size() >> shift) + 1));
      return;
    }
    HostRange written;
    std::uintptr_t edges = 8; // Its lowest bit is a unit of which no write covers just a part.
    for (std::size_t leaf = 0; leaf < table_.size(); ++leaf)
      if (const ReachedLeaf& reached = reach.leaves[leaf];
          first_alias_of(leaf) == first && reached.written.size() != 0) {
        written = written.size() != 0 ? written.hull(reached.written) : reached.written;
        edges |= proof.usage[leaf].unit | reached.origin | reached.written.begin;
      }
    const int shift = std::countr_zero(edges);
    for (std::size_t leaf = 0; leaf < table_.size() && written.size() != 0; ++leaf)
      if (first_alias_of(leaf) == first) {
        table_[leaf].marked_begin = offset_in(leaf, written.begin);
        table_[leaf].marked_end = offset_in(leaf, written.end);
        table_[leaf].unit_shift = shift;
        first_marks_.emplace_back(leaf, marks_);
      }
    marks_ += (written.size() >> shift) + 1;
  }

  const abi::Plan& plan_;
  std::vector<abi::InspectedLeaf> table_;
  std::vector<std::pair<std::size_t, std::size_t>> first_marks_; ///< For each leaf that has marks.
  std::size_t marks_ = 0;
};

} // namespace

void inspect(const InspectedLaunch& launch, LazyTransfers& lazy) {
  constexpr std::size_t most_remembered = 64;
  const Inspector inspector(launch);
  std::deque<std::vector<std::uint64_t>>& passed = launch.kernel.proofs.inspections;
  const std::array facts = {inspector.facts(abi::Scrutiny::always, lazy),
                            inspector.facts(abi::Scrutiny::if_exact, lazy)};
  if (const auto known = std::ranges::find_first_of(passed, facts); known != passed.end()) {
    std::rotate(passed.begin(), known, known + 1);
    return;
  }

  // A rough verdict depends on less, and so lasts longer.
  std::optional<std::string> collision = inspector.run(false);
  const bool is_exact = collision && inspector.can_be_more_exact();
  if (is_exact)
    collision = inspector.run(true);
  launch.device.faults().collect(); // An earlier kernel's fault may be why a list is wrong.
  if (collision)
    fail(*collision);
  if (!facts.at(is_exact).empty())
    passed.push_front(facts.at(is_exact));
  if (passed.size() > most_remembered)
    passed.pop_back();
}

Allocation queue_inspection(const InspectedLaunch& launch) {
  const Inspector inspector(launch);
  Allocation table = inspector.queue_passes(inspector.can_be_more_exact());
  inspector.set_step(launch.block, table, abi::runs_if_cleared);
  return table;
}

} // namespace ferry::runtime
