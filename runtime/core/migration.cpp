#include "core/migration.hpp"

#include <algorithm>

namespace ferry::runtime {
namespace {

/// Format 1 left `unchecked` writes out of a summary if the array is also read, or if they are made in recursion. So
/// any part of such an array may be written, unless a claim confines its writes.
void add_unlisted_writes(abi::Plan& plan) {
  abi::Summary& summary = plan.summary;
  const auto first_node = static_cast<std::uint32_t>(summary.nodes.size());
  summary.nodes.insert(summary.nodes.end(), {{.op = abi::Op::opaque}, {.op = abi::Op::constant, .number = 1}});
  for (std::uint32_t leaf = 0; leaf < plan.leaves.size(); ++leaf) {
    const bool is_claimed = std::ranges::any_of(summary.accesses, [&](const abi::Access& access) {
      return access.leaf == leaf && access.kind == abi::AccessKind::claim;
    });
    if (!plan.leaves[leaf].written || is_claimed || !(plan.leaves[leaf].read || plan.recursive))
      continue;
    summary.steps.insert(summary.steps.begin(), {.kind = abi::Step::Kind::access,
                                                 .item = static_cast<std::uint32_t>(summary.accesses.size())});
    summary.accesses.push_back(
        {.kind = abi::AccessKind::exempt_write, .leaf = leaf, .offset = first_node, .size = first_node + 1});
  }
}

} // namespace

void migrate(abi::Manifest& manifest, std::uint32_t version) {
  if (version == 1)
    for (abi::Target& target : manifest.targets)
      std::ranges::for_each(target.kernels, add_unlisted_writes);
}

} // namespace ferry::runtime
