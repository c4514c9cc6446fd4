#include "devices/cuda_chains.hpp"

#include "core/blocked_signals.hpp"
#include "core/hash.hpp"
#include "core/process.hpp"
#include "core/traffic.hpp"

namespace ferry::runtime {

std::size_t CudaChains::KeyHash::operator()(const std::vector<std::uint64_t>& key) const { return hash_of(key); }

bool CudaChains::admit(const Program& program, std::size_t symbol, std::string_view ptx) {
  return !modules_.try_emplace(&program, ptx).first->second.short_body_of(program.symbols[symbol]).empty();
}

/// The driver's compiler crashes if its exit handlers run while it works. It registers them at its first use, so that
/// must come before Ferry registers the wait for it. The PTX is wrong, since the driver's cache might answer otherwise.
void CudaChains::prepare_for_exit() {
  const BlockedSignals blocked;
  const ContextGuard guard(driver_, context_);
  try_to([&] { std::ignore = driver_.compile(".version 7.8\n.target sm_70\n.address_size 64\nwrong;\n"); });
  run_before_exit([this] { compiler_.idle(); });
}

void CudaChains::start_compiling(Chain& chain, Joined& joined) {
  ChainOutline outline{.arrays = chain.arrays, .array_numbers = chain.array_numbers, .overlaps = overlaps_};
  if (!chain.lead.is_empty())
    outline.lead = chain.calculation();
  for (std::size_t k = 0; k < chain.parts.size(); ++k) {
    const KernelLaunch launch = chain.launches[k];
    const Program& program = *launch.kernel.program;
    outline.parts.push_back({chain.parts[k], &modules_.at(&program), program.symbols[launch.kernel.symbol],
                             launch.block.size_bytes(), launch.plan.partial_bytes != 0});
  }
  joined.state = Joined::State::compiling;
  if (compiled_++ == 0)
    prepare_for_exit();
  compiler_.post([this, &joined, outline = std::move(outline)] {
    const auto compile = [&] {
      const ContextGuard guard(driver_, context_);
      joined.machine_code = driver_.compile(write_chain(outline));
    };
    joined.state = is_exiting() || try_to(compile) ? Joined::State::refused : Joined::State::compiled;
  });
}

void CudaChains::load(Chain& chain, Joined& joined) const {
  const BlockedSignals blocked;
  const ContextGuard guard(driver_, context_);
  LoadedKernel& kernel = joined.kernel = {.overlaps = overlaps_};
  CudaDriver::Handle module = nullptr;
  int threads = 0;
  const bool is_loaded = driver_.load_module(&module, joined.machine_code.data()) == 0 &&
                         driver_.function(&kernel.function, module, chain_entry) == 0 &&
                         driver_.function_attribute(&threads, CudaDriver::max_threads, kernel.function) == 0;
  kernel.max_threads = threads;
  joined.state = is_loaded ? Joined::State::loaded : Joined::State::refused;
  if (is_loaded)
    trace_chain(chain.names());
}

const LoadedKernel* CudaChains::kernel_for(Chain& chain) {
  // The compiler takes some tenths of a second of another core, and holds up `exit` if it is still running then.
  constexpr std::chrono::milliseconds worthwhile(2);
  constexpr std::size_t most_counted = 4096;
  constexpr std::size_t most_compiled = 200;
  if (chains_.size() >= most_counted)
    std::erase_if(chains_, [](const auto& entry) { return entry.second.state == Joined::State::counting; });
  chain.describe(key_);
  Joined& joined = chains_[key_];
  if (joined.state == Joined::State::counting) {
    joined.forgone += chain.saving();
    if (joined.forgone >= worthwhile && compiled_ < most_compiled && !is_exiting())
      start_compiling(chain, joined);
  }
  if (joined.state == Joined::State::compiled)
    load(chain, joined);
  return joined.state == Joined::State::loaded && joined.kernel.max_threads >= chain.geometry().threads()
             ? &joined.kernel
             : nullptr;
}

} // namespace ferry::runtime
