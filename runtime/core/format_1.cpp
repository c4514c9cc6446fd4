#include "core/format_1.hpp"

#include <ferry/abi/encoding.hpp>

#include <algorithm>

namespace ferry::runtime {
namespace {

/// Format 1 stores a number as LEB128, a string or a list behind its count, and a record as all its fields in a fixed
/// order. The overloads of `read` for records spell out that order, which must never change. They do not use `fields`,
/// so today's records may gain or reorder members. A stored field that they have lost is read into what replaces it.
class Format1Reader {
public:
  explicit Format1Reader(std::string_view bytes) : from_(bytes) {}

  [[nodiscard]] bool is_complete() const { return !from_.is_damaged() && from_.at_end(); }

  void read(abi::Manifest& manifest) { read_all(manifest.sites, manifest.stagings, manifest.targets); }

private:
  void read(abi::CallSite& site) { read_all(site.file, site.line, site.arguments, site.plan); }
  void read(abi::Target& target) { read_all(target.family, target.kernels, target.fusions); }
  void read(abi::Fusion& fusion) { read_all(fusion.sites, fusion.arrays, fusion.plan); }
  void read(abi::Plan& plan) {
    abi::Variant& tuned = plan.variants.emplace_back(); // `list_variants` completes it.
    read_all(plan.name, plan.indices, plan.objects, plan.leaves, plan.values, plan.block_size, plan.faults,
             plan.formats, plan.recursive, plan.team, plan.partial_bytes, tuned.indices_per_thread, plan.summary);
  }
  void read(abi::IndexType& type) { read_all(type.min, type.max, type.spelling); }
  void read(abi::Object& object) { read_all(object.parent, object.distance, object.size); }
  void read(abi::Name& name) { read_all(name.argument, name.path); }
  void read(abi::Leaf& leaf) {
    read_all(leaf.name, leaf.object, leaf.offset, leaf.extent, leaf.container_size, leaf.element_size, leaf.alignment,
             leaf.accessed, leaf.written, leaf.read);
  }
  void read(abi::Value& value) {
    read_all(value.kind, value.source, value.offset, value.size, value.position, value.borrowed, value.name);
  }
  void read(abi::FaultSite& fault) { read_all(fault.kind, fault.file, fault.line, fault.text, fault.array); }

  void read(abi::Summary& summary) {
    read_all(summary.inputs, summary.nodes, summary.loops, summary.checks, summary.accesses, summary.steps,
             summary.has_other_faults);
  }
  void read(abi::Input& input) { read_all(input.position, input.bytes); }
  void read(abi::Node& node) { read_all(node.op, node.bits, node.a, node.b, node.c, node.number); }
  void read(abi::Loop& loop) { read_all(loop.counter, loop.tests, loop.has_other_exits); }
  void read(abi::Check& check) {
    read_all(check.fails, check.fault, check.first, check.second, check.hoisted, check.is_certain,
             check.reached_through);
  }
  void read(abi::Access& access) {
    read_all(access.kind, access.leaf, access.offset, access.size, access.location, access.is_certain,
             access.reached_through);
  }
  void read(abi::Step& step) { read_all(step.kind, step.item); }

  template <abi::Number T> void read(T& number) { number = static_cast<T>(from_.number()); }
  void read(std::string& text) { text = from_.run(); }
  template <class T> void read(std::vector<T>& list) {
    list.resize(from_.length());
    for (T& element : list)
      read(element);
  }
  void read_all(auto&... items) { (read(items), ...); }

  abi::ByteReader from_;
};

/// Format 1 left `unchecked` writes out of a summary if the array is also read, or if they are made in recursion. So
/// any part of such an array may be written, unless a claim confines its writes. It left out such reads
/// too, and those within a claim.
void add_unlisted_accesses(abi::Plan& plan) {
  abi::Summary& summary = plan.summary;
  const auto first_node = static_cast<std::uint32_t>(summary.nodes.size());
  summary.nodes.insert(summary.nodes.end(), {{.op = abi::Op::opaque}, {.op = abi::Op::constant, .number = 1}});
  for (std::uint32_t leaf = 0; leaf < plan.leaves.size(); ++leaf) {
    const bool is_claimed = std::ranges::any_of(summary.accesses, [&](const abi::Access& access) {
      return access.leaf == leaf && access.kind == abi::AccessKind::claim;
    });
    const auto add_anywhere = [&](abi::AccessKind kind) {
      summary.steps.insert(summary.steps.begin(), {.kind = abi::Step::Kind::access,
                                                   .item = static_cast<std::uint32_t>(summary.accesses.size())});
      summary.accesses.push_back({.kind = kind, .leaf = leaf, .offset = first_node, .size = first_node + 1});
    };
    if (plan.leaves[leaf].written && !is_claimed && (plan.leaves[leaf].read || plan.recursive))
      add_anywhere(abi::AccessKind::exempt_write);
    if (plan.leaves[leaf].read)
      add_anywhere(abi::AccessKind::exempt_read);
  }
}

/// Format 1 moves a whole plain object with its padding, and does not say how much that is. It is less than the
/// object's alignment, unless the object is empty. An empty one has a size of 1, and no kernel touches it.
void assume_tail_padding(abi::Plan& plan, bool may_be_empty) {
  for (abi::Leaf& leaf : plan.leaves)
    if (leaf.extent == abi::none && leaf.object < plan.objects.size() &&
        leaf.element_size == plan.objects[leaf.object].size)
      leaf.tail_padding = may_be_empty && leaf.element_size == 1 ? 1 : leaf.alignment - 1;
}

/// Format 1 lists no variants. Each kernel has a tuned and a general one, and each fusion a tuned one, under fixed
/// names.
void list_variants(abi::Target& target) {
  using enum abi::Mapping;
  const bool is_cpu = target.family == abi::Family::cpu;
  const auto complete_tuned = [&](abi::Plan& plan, std::string symbol) {
    const abi::Mapping on_gpu = plan.partial_bytes != 0 ? grid_loop : grid_cover;
    return plan.variants.front() = {.symbol = std::move(symbol),
                                    .assumes = abi::hoisted_checks_pass | abi::no_written_aliases,
                                    .mapping = is_cpu ? task_loop : on_gpu,
                                    .indices_per_thread = plan.variants.front().indices_per_thread,
                                    .cost = 1};
  };
  for (std::size_t number = 0; number < target.kernels.size(); ++number) {
    const std::string stem = "ferry_kernel_" + std::to_string(number);
    const abi::Variant tuned = complete_tuned(target.kernels[number], stem + "_tuned");
    target.kernels[number].variants.push_back({.symbol = stem + "_general",
                                               .mapping = is_cpu ? task_loop : grid_loop,
                                               .indices_per_thread = tuned.indices_per_thread,
                                               .cost = 2});
  }
  for (std::size_t number = 0; number < target.fusions.size(); ++number)
    complete_tuned(target.fusions[number].plan, "ferry_fusion_" + std::to_string(number));
}

} // namespace

std::optional<abi::Manifest> read_format_1(std::string_view bytes) {
  abi::Manifest manifest;
  Format1Reader reader(bytes);
  reader.read(manifest);
  if (!reader.is_complete())
    return std::nullopt;
  for (abi::Plan& staging : manifest.stagings) {
    staging.variants.clear();
    assume_tail_padding(staging, /*may_be_empty=*/true);
  }
  for (abi::Target& target : manifest.targets) {
    for (abi::Plan& kernel : target.kernels) {
      add_unlisted_accesses(kernel);
      assume_tail_padding(kernel, /*may_be_empty=*/false);
    }
    list_variants(target);
  }
  return manifest;
}

} // namespace ferry::runtime
