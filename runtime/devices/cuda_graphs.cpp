#include "devices/cuda_graphs.hpp"

#include "core/hash.hpp"

#include <ranges>

namespace ferry::runtime {
namespace {

/// Giving a node another grid takes five times as long as giving it other arguments. So a node keeps one that is a
/// little too large, as when a launch's shape shrinks.
bool serves(const Geometry& known, const KernelLaunch& launch) {
  const Geometry& needed = launch.geometry;
  return known == needed ||
         (launch.takes_larger_grid && known.block == needed.block &&
          std::ranges::equal(known.grid, needed.grid, std::greater_equal()) &&
          known.blocks() <= needed.blocks() + std::max<std::uint64_t>(needed.blocks() / 4, usual_processors));
}

} // namespace

bool CudaGraphs::build(Graph& graph, Batch& batch) const {
  if (driver_.create_graph(&graph.original, 0) != 0)
    return false;
  for (std::size_t k = 0; k < batch.size(); ++k) {
    const KernelLaunch launch = batch[k];
    const CudaDriver::KernelNode described(launch.kernel.function, launch.geometry.grid, launch.geometry.block,
                                           launch.kernel.shared_bytes, launch.block.data());
    const CudaDriver::Handle* previous = k != 0 ? &graph.nodes.back().handle : nullptr;
    const bool overlaps = k != 0 && launch.kernel.overlaps && driver_.add_edges != nullptr;
    const CudaDriver::Edge early_start;
    CudaDriver::Handle node = nullptr;
    if (driver_.add_node(&node, graph.original, previous, k != 0 && !overlaps ? 1 : 0, &described) != 0 ||
        (overlaps && driver_.add_edges(graph.original, previous, &node, &early_start, 1) != 0))
      return false;
    graph.nodes.push_back({.handle = node,
                           .kernel = &launch.kernel,
                           .geometry = launch.geometry,
                           .block = {launch.block.begin(), launch.block.end()}});
  }
  return driver_.instantiate(&graph.executable, graph.original, 0) == 0;
}

/// The driver keeps what it needs of a graph that is still running.
void CudaGraphs::destroy(const Graph& graph) const {
  if (graph.executable != nullptr)
    driver_.destroy_executable(graph.executable);
  if (graph.original != nullptr)
    driver_.destroy_graph(graph.original);
}

CudaGraphs::Graph* CudaGraphs::graph_for(std::uint64_t key, unsigned worthwhile, Batch& batch) {
  constexpr std::size_t most_graphs = 256;
  constexpr std::uint64_t long_ago = 16 * most_graphs;
  if (const auto known = graphs_.find(key); known != graphs_.end())
    return &known->second;
  Sighting& sighting = sightings_[key % sightings_.size()];
  sighting = {.key = key, .count = sighting.key == key ? sighting.count + 1 : 1};
  if (sighting.count < worthwhile)
    return nullptr;
  sighting = {};

  if (graphs_.size() == most_graphs) {
    // A program with more sequences than there is room for must not have them built over and over.
    const auto oldest = std::ranges::min_element(graphs_, {}, [](const auto& entry) { return entry.second.last_use; });
    if (batches_ - oldest->second.last_use < long_ago)
      return nullptr;
    destroy(oldest->second);
    graphs_.erase(oldest);
  }
  Graph& graph = graphs_[key];
  if (!build(graph, batch)) // The empty graph stays, and matches no batch.
    destroy(std::exchange(graph, {.last_use = batches_}));
  return &graph;
}

bool CudaGraphs::replay(Batch& batch) {
  // Building a graph takes about as long as launching its kernels twice. One for just these arguments saves less.
  constexpr unsigned worthwhile = 3;
  constexpr unsigned worthwhile_for_arguments = 16;
  ++batches_;
  const auto numbers = std::views::iota(std::size_t{0}, batch.size());
  const std::uint64_t kernels = hash_of(
      numbers | std::views::transform([&](std::size_t k) { return std::bit_cast<std::uintptr_t>(&batch[k].kernel); }));
  Graph* graph = graph_for(kernels, worthwhile, batch);
  const auto is_different = [&](std::size_t k) {
    return !serves(graph->nodes[k].geometry, batch[k]) || !std::ranges::equal(graph->nodes[k].block, batch[k].block);
  };
  const auto fits = [&] {
    return graph != nullptr && graph->nodes.size() == batch.size() &&
           std::ranges::all_of(numbers, [&](std::size_t k) { return graph->nodes[k].kernel == &batch[k].kernel; });
  };
  if (!fits())
    return false;
  graph->last_use = batches_;
  if (std::ranges::any_of(numbers, is_different)) {
    if (Graph* own = graph_for(kernels + hash_of(batch.blocks()), worthwhile_for_arguments, batch))
      graph = own;
    if (!fits())
      return false;
    for (const std::size_t k : numbers | std::views::filter(is_different)) {
      const KernelLaunch launch = batch[k];
      Node& node = graph->nodes[k];
      const Geometry geometry = serves(node.geometry, launch) ? node.geometry : launch.geometry;
      const CudaDriver::KernelNode described(launch.kernel.function, geometry.grid, geometry.block,
                                             launch.kernel.shared_bytes, launch.block.data());
      driver_.check(driver_.change_node(graph->executable, node.handle, &described), "change a graph");
      node.geometry = geometry;
      std::ranges::copy(launch.block, node.block.begin());
    }
    graph->last_use = batches_;
  }
  driver_.check(driver_.launch_graph(graph->executable, stream_), "launch a graph");
  return true;
}

} // namespace ferry::runtime
