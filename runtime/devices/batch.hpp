// Launches that have been accepted, and are kept to go to a backend together.
#pragma once

#include "devices/backend.hpp"

namespace ferry::runtime {

class Batch {
public:
  [[nodiscard]] std::size_t size() const { return launches_.size(); }
  [[nodiscard]] bool is_empty() const { return launches_.empty(); }

  /// The result lasts until the batch changes.
  KernelLaunch operator[](std::size_t number) {
    const Kept& kept = launches_[number];
    return {.kernel = *kept.kernel,
            .domain = kept.domain,
            .plan = *kept.plan,
            .geometry = kept.geometry,
            .block = std::span(words_).subspan(kept.first_word, kept.words),
            .may_be_held = kept.may_be_held,
            .takes_larger_grid = kept.takes_larger_grid};
  }
  /// The argument blocks, end to end.
  [[nodiscard]] std::span<std::uint64_t> blocks() { return words_; }

  void add(const KernelLaunch& request) {
    launches_.emplace_back(&request.kernel, &request.plan, request.domain, request.geometry, words_.size(),
                           request.block.size(), request.may_be_held, request.takes_larger_grid);
    words_.insert(words_.end(), request.block.begin(), request.block.end());
  }
  void clear() {
    launches_.clear();
    words_.clear();
  }

private:
  struct Kept {
    const LoadedKernel* kernel;
    const abi::Plan* plan;
    abi::Domain domain;
    Geometry geometry;
    std::size_t first_word, words;
    bool may_be_held, takes_larger_grid;
  };

  std::vector<Kept> launches_;
  std::vector<std::uint64_t> words_;
};

} // namespace ferry::runtime
