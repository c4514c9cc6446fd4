#include "chains/links.hpp"

#include <optional>

namespace ferry::runtime {
namespace {

/// `constant + stride * index`
struct Progression {
  std::int64_t constant, stride;
};

/// The forms are exact while they stay below 2^31, as `Chain` makes sure that offsets do. No part is negative, so none
/// is larger than the whole.
std::vector<std::optional<Progression>> find_progressions(const abi::Summary& summary) {
  std::vector<std::optional<Progression>> found;
  for (const abi::Node& node : summary.nodes) {
    const unsigned operands = abi::operand_count(node.op);
    const std::optional<Progression> a = operands > 0 ? found[node.a] : std::nullopt;
    const std::optional<Progression> b = operands > 1 ? found[node.b] : std::nullopt;
    std::optional<Progression>& value = found.emplace_back();
    using enum abi::Op;
    if (node.op == constant)
      value = {.constant = node.number, .stride = 0};
    else if (node.op == index)
      value = {.constant = 0, .stride = 1};
    else if (node.op == trunc || node.op == zext || node.op == sext)
      value = a;
    else if (a && b && node.op == add)
      value = {.constant = a->constant + b->constant, .stride = a->stride + b->stride};
    else if (a && b && node.op == mul && (a->stride == 0 || b->stride == 0) && a->constant + a->stride != 0 &&
             b->constant + b->stride != 0)
      value = {.constant = a->constant * b->constant, .stride = (a->stride * b->constant) + (a->constant * b->stride)};
    else if (a && b && node.op == shl && b->stride == 0 && b->constant < 16)
      value = {.constant = a->constant << b->constant, .stride = a->stride << b->constant};
    if (constexpr std::int64_t largest = 1 << 24;
        value && (node.bits < 32 || std::min(value->constant, value->stride) < 0 ||
                  std::max(value->constant, value->stride) > largest))
      value.reset();
  }
  return found;
}

} // namespace

LinkPlan::LinkPlan(const abi::Summary& summary, std::size_t leaves) : elements(leaves) {
  const std::vector<std::optional<Progression>> progressions = find_progressions(summary);
  std::vector<bool> is_seen(leaves);
  for (const abi::Access& access : summary.accesses) {
    const std::optional<Progression>& offset = progressions[access.offset];
    const std::optional<Progression>& size = progressions[access.size];
    Elements own;
    if (offset && size && size->stride == 0 && offset->stride != 0 &&
        (offset->constant % offset->stride) + size->constant <= offset->stride)
      own = {.stride = offset->stride,
             .start = offset->constant - (offset->constant % offset->stride),
             .offset = offset->constant % offset->stride,
             .size = size->constant};
    Elements& all = elements[access.leaf];
    if (!is_seen[access.leaf])
      all = own;
    else if (all.stride != own.stride || all.start != own.start)
      all = {};
    else if (all.offset != own.offset || all.size != own.size)
      all.size = 0;
    is_seen[access.leaf] = true;
  }
}

void LinkPlan::add_addresses(const abi::Plan& plan, std::uint64_t offset, std::span<const std::uint32_t> leaves) {
  for (const abi::Value& value : plan.values)
    if (value.kind == abi::ValueKind::address || value.kind == abi::ValueKind::pointer)
      addresses.push_back(
          {.position = offset + value.position, .leaf = leaves.empty() ? value.source : leaves[value.source]});
}

} // namespace ferry::runtime
