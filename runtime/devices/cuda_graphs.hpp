// Sends a batch of launches that has come before as one CUDA graph, which costs the host and the GPU far less.
#pragma once

#include "devices/batch.hpp"
#include "devices/cuda_driver.hpp"

#include <unordered_map>

namespace ferry::runtime {

/// A graph serves each batch that has the same kernels in the same order. Its nodes are given the batch's grids and
/// arguments where those differ. Its methods need the GPU's context to be current.
class CudaGraphs {
public:
  CudaGraphs(const CudaDriver& driver, CudaDriver::Handle stream) : driver_(driver), stream_(stream) {}

  /// Returns false if the batch has no graph yet, and has then launched nothing.
  bool replay(Batch& batch);

private:
  struct Node {
    CudaDriver::Handle handle;
    const LoadedKernel* kernel;
    Geometry geometry;
    std::vector<std::uint64_t> block;
  };
  struct Graph {
    CudaDriver::Handle original = nullptr, executable = nullptr; ///< The nodes' handles belong to the original.
    std::vector<Node> nodes;
    std::uint64_t last_use = 0;
  };

  /// Returns the graph of that key, and builds it if the key has now come up that often.
  Graph* graph_for(std::uint64_t key, unsigned worthwhile, Batch& batch);
  /// Returns false if the driver refuses.
  bool build(Graph& graph, Batch& batch) const;
  void destroy(const Graph& graph) const;

  const CudaDriver& driver_;
  CudaDriver::Handle stream_;
  std::unordered_map<std::uint64_t, Graph> graphs_;
  struct Sighting {
    std::uint64_t key;
    unsigned count;
  };
  std::array<Sighting, 4096> sightings_{}; ///< Of batches that have no graph, by the low bits of their keys.
  std::uint64_t batches_ = 0;
};

} // namespace ferry::runtime
