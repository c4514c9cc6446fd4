#include "devices/bound_kernels.hpp"

#include "core/blocked_signals.hpp"
#include "core/traffic.hpp"
#include "host/call_graph.hpp"

#include <cassert>
#include <set>

namespace ferry::runtime {
namespace {

/// A reduction's variable is a leaf that is no array, and whose only accesses are claims, or are kept in registers.
std::vector<char> find_results(const abi::Plan& plan) {
  const auto is_reduced = [&](const abi::Access& access) {
    return (access.kind == abi::AccessKind::write && access.operation >= abi::first_own_operation) ||
           (plan.partial_bytes != 0 &&
            (access.kind == abi::AccessKind::claim || (access.kind == abi::AccessKind::kept && access.operation != 0)));
  };
  std::vector<char> is_result(plan.leaves.size());
  for (const abi::Access& access : plan.summary.accesses)
    if (const abi::Leaf& leaf = plan.leaves[access.leaf]; is_reduced(access))
      is_result[access.leaf] = leaf.extent == abi::none && !leaf.is_pointer && !leaf.is_level() && leaf.written;
  for (const abi::Access& access : plan.summary.accesses)
    if (!is_reduced(access) && access.kind != abi::AccessKind::exempt_read)
      is_result[access.leaf] = false;
  return is_result;
}

std::vector<std::uint32_t> find_index_leaves(const abi::Plan& plan) {
  std::set<std::uint32_t> leaves;
  for (const abi::Node& node : plan.summary.nodes)
    if (node.op == abi::Op::load)
      leaves.insert(static_cast<std::uint32_t>(node.number));
  return {leaves.begin(), leaves.end()};
}

} // namespace

std::string describe_late_fault(const abi::FaultRecord& record) {
  const auto& [kernel, folded, inspected] = *std::bit_cast<const LaunchTag*>(record.kernel);
  if (record.site != abi::collision_site)
    return describe_fault(record, *kernel->plan, *kernel->site, "failed", folded);
  return describe_collision(*kernel->plan, *kernel->site, record.detail[0], record.detail[1], inspected, folded);
}

SortedValues::SortedValues(const abi::Plan& plan) {
  using enum abi::ValueKind;
  for (const abi::Value& value : plan.values) {
    const auto is_any = [&](std::initializer_list<abi::ValueKind> kinds) {
      return std::ranges::count(kinds, value.kind) != 0;
    };
    if (value.kind == bytes)
      copied.push_back(&value);
    else if (is_any({row_fact, count, part_begin, part_size}) && plan.leaves[value.source].is_level())
      of_levels.push_back(&value);
    else if (is_any({count, lead}) && plan.leaves[value.source].is_pointer)
      bounds.push_back(&value);
    else if (is_any({count, distance, begin, index_count, end, host_address, exists}))
      numbers.push_back(&value);
    else if (is_any({identity, address, pointer, partials, status, tag, stack_limit, scalars, arena, arena_room}))
      addresses.push_back(&value);
    else if (value.kind == abi::ValueKind::late_values)
      late_bits = &value;
  }
}

namespace {

abi::Plan without_races(abi::Plan plan) {
  for (abi::Access& access : plan.summary.accesses)
    access.kind = writes(access.kind) ? abi::AccessKind::exempt_write : abi::AccessKind::exempt_read;
  return plan;
}

} // namespace

BoundLevels::BoundLevels(const abi::Module& module, const abi::CallSite& site, const abi::Plan& plan)
    : components(find_components(plan, module)), surveyed(without_races(plan)), surveys(surveyed, site) {}

BoundKernel::BoundKernel(const Program& program, const abi::CallSite& site, const abi::Plan& plan)
    : program(&program), site(&site), plan(&plan), variants(plan.variants.size()), values(plan),
      is_result(find_results(plan)), index_leaves(find_index_leaves(plan)), proofs(plan, site) {
  for (std::uint32_t leaf = 0; leaf < plan.leaves.size(); ++leaf)
    if (plan.leaves[leaf].is_pointer)
      pointers.push_back(leaf);
  if (plan.may_be_linked)
    link_plan.emplace(proofs.summary(), plan.leaves.size()).add_addresses(plan);
}

BoundFusion::BoundFusion(const Program& program, const abi::Target& target, const abi::Fusion& record)
    : record(&record), whole(program, program.manifest.sites[record.sites.front()], record.plan) {
  std::span<const std::uint32_t> leaves = record.arrays;
  for (std::uint64_t offset = 0; const std::uint32_t site : record.sites) {
    const abi::Plan& part = target.kernels[program.manifest.sites[site].plan];
    if (whole.link_plan)
      whole.link_plan->add_addresses(part, offset, leaves);
    leaves = leaves.subspan(part.leaves.size());
    offset += part.block_size;
  }
}

std::string BoundKernels::obstacle_for(const Program& program) const {
  if (backend_.image_for(program) != nullptr)
    return {};
  return text(device_name_, " needs code for ", backend_.architecture(), ", but ", program.source, " was compiled for ",
              program.architectures(), ": add ", backend_.architecture(), " to -fplugin-arg-ferry-arch");
}

BoundKernel& BoundKernels::bind(const Program& program, std::size_t site) {
  const abi::CallSite& call = program.manifest.sites[site];
  std::atomic<BoundKernel*>& recent = recent_[reinterpret_cast<std::uintptr_t>(&call) / sizeof call % recent_.size()];
  if (BoundKernel* kernel = recent.load(std::memory_order_acquire); kernel != nullptr && kernel->site == &call)
    return *kernel;
  const std::scoped_lock lock(mutex_);
  if (const auto known = kernels_.find(&call); known != kernels_.end()) {
    recent.store(&known->second, std::memory_order_release);
    return known->second;
  }
  if (const std::string obstacle = obstacle_for(program); !obstacle.empty())
    fail(location(call), ": ", obstacle);
  for (const abi::BorrowedFunction& function : program.manifest.borrowed)
    if (is_defined_otherwise({.name = function.name_hash, .contents = function.contents_hash}))
      fail(location(call), ": the kernels of ", program.source, " were compiled from another definition of '",
           function.name, "' than the program was linked with: compile ", function.file,
           " with the same macros, or build both again");
  const std::vector<abi::Plan>& plans = program.target(family_).kernels;
  assert(call.plan < plans.size() && "the site is that of a launch");
  BoundKernel& kernel = kernels_.try_emplace(&call, program, call, plans[call.plan]).first->second;
  if (kernel.plan->understudy != abi::none)
    kernel.understudy = std::make_unique<BoundKernel>(program, call, plans[kernel.plan->understudy]);
  find_fusion(site, kernel);
  return kernel;
}

void BoundKernels::find_fusion(std::size_t site, BoundKernel& kernel) {
  const std::vector<abi::CallSite>& sites = kernel.program->manifest.sites;
  const abi::Target& target = kernel.program->target(family_);
  for (const abi::Fusion& record : target.fusions) {
    const auto mine = std::ranges::find(record.sites, site);
    if (mine == record.sites.end())
      continue;
    kernel.fusion = &fusions_.try_emplace(&record, *kernel.program, target, record).first->second;
    kernel.part = mine - record.sites.begin();
    for (const std::uint32_t earlier : std::span(record.sites).first(kernel.part))
      kernel.first_fused_leaf += target.kernels[sites[earlier].plan].leaves.size();
  }
}

const LoadedKernel& BoundKernels::load(BoundKernel& kernel, const abi::Variant& variant) {
  const auto position = static_cast<std::size_t>(&variant - kernel.plan->variants.data());
  assert(position < kernel.variants.size() && "the variant is one of the kernel's");
  LoadedKernel& loaded = kernel.variants[position];
  if (loaded.program == nullptr) [[unlikely]] {
    const BlockedSignals blocked;
    LoadedKernel code;
    if (const std::optional<Failure> failure =
            try_to([&] { code = backend_.load(*kernel.program, kernel.program->symbol_of(variant), *kernel.plan); }))
      throw Failure{text("ferry: ", location(*kernel.site), ": ", failure->reason()), failure->lacks_memory};
    code.shared_bytes += variant.shared_bytes;
    const std::uint32_t room = code.shared_bytes != 0 ? backend_.allow_shared_memory(code) : 0;
    if (code.shared_bytes > room && !variant.reshapes())
      fail(location(*kernel.site), ": a team of kernel '", kernel.plan->name, "' needs ", code.shared_bytes,
           " bytes of shared memory, but ", device_name_, " has ", room);
    if (code.shared_bytes > room ||
        (variant.schedule.uses_matrix_units && !abi::has_matrix_units(backend_.load_image(*kernel.program)->arch)))
      code.max_threads = 0;
    loaded = code;
  }
  return loaded;
}

} // namespace ferry::runtime
