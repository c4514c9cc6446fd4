#include "host/call_graph.hpp"

#include "core/process.hpp"
#include "host/malloc_resource.hpp"
#include "host/pages.hpp"

#include <atomic>
#include <cstring>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace ferry::runtime {
namespace {

struct CallGraph {
  std::mutex mutex;
  MallocResource memory;
  std::pmr::vector<const abi::HostCode*> files{&memory};
  /// By callee. An edge is dropped once its callee is found to lead to a launch.
  std::pmr::unordered_multimap<std::uint32_t, std::uint32_t> callers{&memory};
  std::pmr::unordered_set<std::uint32_t> leading{{abi::launch_node}, 0, &memory};
  bool is_staged = false;

  /// Adds the node, and all that call it, to those that lead to a launch.
  void spread(std::uint32_t first) {
    for (std::pmr::vector<std::uint32_t> work({first}, &memory); !work.empty();) {
      const std::uint32_t node = work.back();
      work.pop_back();
      if (!leading.insert(node).second)
        continue;
      for (const abi::HostCode* file : files)
        if (node - file->first_node < file->gate_count)
          std::atomic_ref(file->gates[node - file->first_node]) |= abi::leads_to_launch;
      for (auto [edge, end] = callers.equal_range(node); edge != end; ++edge)
        work.push_back(edge->second);
      callers.erase(node);
    }
  }
};

void set_staged_bits(const abi::HostCode& code, bool are_open) {
  for (std::uint8_t& gate : std::span(code.gates, code.gate_count))
    gate = (gate & ~abi::serves_staged_data) | (are_open ? abi::serves_staged_data : 0);
}

} // namespace

void add_host_code(const abi::HostCode& code) {
  auto& graph = immortal<CallGraph>();
  const std::scoped_lock lock(graph.mutex);
  graph.files.push_back(&code);
  for (std::uint32_t k = 0; k < code.gate_count; ++k)
    code.gates[k] = abi::is_known_to_runtime | (graph.leading.contains(code.first_node + k) ? abi::leads_to_launch : 0);
  set_staged_bits(code, graph.is_staged);
  for (const auto& [caller, callee] : std::span(code.edges, code.edge_count))
    if (graph.leading.contains(callee))
      graph.spread(caller);
    else
      graph.callers.emplace(callee, caller);
}

void remove_host_code(const abi::HostCode& code) {
  if (is_forked()) // A thread that the child lacks may have held the lock.
    return;
  auto& graph = immortal<CallGraph>();
  const std::scoped_lock lock(graph.mutex);
  std::erase(graph.files, &code);
  set_staged_bits(code, false);
}

void set_gates_for_staged_data(bool are_open) {
  auto& graph = immortal<CallGraph>();
  const std::scoped_lock lock(graph.mutex);
  if (std::exchange(graph.is_staged, are_open) != are_open)
    for (const abi::HostCode* file : graph.files)
      set_staged_bits(*file, are_open);
}

// The bytes before a function belong to no object.
[[clang::no_sanitize("address")]] const void* lazy_copy_of(const void* function) {
  const auto* entry = static_cast<const std::byte*>(function);
  constexpr std::size_t farthest = sizeof(abi::FunctionPrefix) + 8; // -fsanitize=function puts eight bytes between.
  if (function == nullptr || (reinterpret_cast<std::uintptr_t>(entry) % page_size < farthest &&
                              !is_accessible(HostRange::at(entry - farthest, farthest), false)))
    return nullptr;
  for (const std::size_t distance : {sizeof(abi::FunctionPrefix), farthest}) {
    abi::FunctionPrefix prefix{};
    std::memcpy(&prefix, entry - distance, sizeof prefix);
    if (prefix.magic == abi::prefix_magic)
      return (std::to_integer<std::uint8_t>(entry[prefix.to_gate]) & abi::is_known_to_runtime) != 0
                 ? entry + prefix.to_copy
                 : nullptr;
  }
  return nullptr;
}

bool is_defined_otherwise(abi::DefinitionHash definition) {
  auto& graph = immortal<CallGraph>();
  const std::scoped_lock lock(graph.mutex);
  bool is_defined = false;
  for (const abi::HostCode* file : graph.files)
    for (const abi::DefinitionHash& linked : std::span(file->definitions, file->definition_count)) {
      if (linked.name == definition.name && linked.contents == definition.contents)
        return false;
      is_defined |= linked.name == definition.name;
    }
  return is_defined;
}

} // namespace ferry::runtime
