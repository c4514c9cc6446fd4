// Has the driver compile a kernel for each chain of launches that comes often enough to repay that.
#pragma once

#include "chains/ptx_chain.hpp"
#include "devices/cuda_driver.hpp"
#include "devices/worker.hpp"

#include <map>

namespace ferry::runtime {

/// The compiler runs on a thread of its own, and the launches go one by one until it has finished.
class CudaChains {
public:
  CudaChains(const CudaDriver& driver, CudaDriver::Handle context, bool overlaps)
      : driver_(driver), context_(context), overlaps_(overlaps) {}

  /// Returns whether the kernel's code can be a part of a chain's. `ptx` must last, and is the kernel's image as text.
  bool admit(const Program& program, std::size_t symbol, std::string_view ptx);
  /// Returns null until the chain has a kernel. Each of its launches' kernels must have been admitted.
  const LoadedKernel* kernel_for(Chain& chain);

private:
  struct Joined {
    std::chrono::nanoseconds forgone{}; ///< What its kernel would have saved so far.
    enum class State : std::uint8_t { counting, compiling, compiled, loaded, refused };
    std::atomic<State> state = State::counting;
    std::string machine_code;
    LoadedKernel kernel;
  };
  struct KeyHash {
    std::size_t operator()(const std::vector<std::uint64_t>& key) const;
  };

  void prepare_for_exit();
  void start_compiling(Chain& chain, Joined& joined);
  void load(Chain& chain, Joined& joined) const;

  const CudaDriver& driver_;
  CudaDriver::Handle context_;
  bool overlaps_;
  std::map<const Program*, PtxModule> modules_;
  std::unordered_map<std::vector<std::uint64_t>, Joined, KeyHash> chains_;
  std::vector<std::uint64_t> key_;
  std::size_t compiled_ = 0;
  Worker compiler_;
};

} // namespace ferry::runtime
