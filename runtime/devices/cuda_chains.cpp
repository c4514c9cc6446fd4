#include "devices/cuda_chains.hpp"

#include "core/blocked_signals.hpp"
#include "core/hash.hpp"
#include "core/traffic.hpp"

namespace ferry::runtime {

std::size_t CudaChains::KeyHash::operator()(const std::vector<std::uint64_t>& key) const { return hash_of(key); }

bool CudaChains::admit(const Program& program, std::size_t symbol, std::string_view ptx) {
  return !modules_.try_emplace(&program, ptx).first->second.short_body_of(program.symbols[symbol]).empty();
}

void CudaChains::start_compiling(Chain& chain, Joined& joined) {
  ChainOutline outline{.arrays = chain.arrays, .array_numbers = chain.array_numbers, .overlaps = overlaps_};
  for (std::size_t k = 0; k < chain.parts.size(); ++k) {
    const KernelLaunch launch = chain.launches[k];
    const Program& program = *launch.kernel.program;
    outline.parts.push_back({chain.parts[k], &modules_.at(&program), program.symbols[launch.kernel.symbol],
                             launch.block.size_bytes(), launch.plan.partial_bytes != 0});
  }
  joined.state = Joined::State::compiling;
  ++compiled_;
  compiler_.post([this, &joined, outline = std::move(outline)] {
    const auto compile = [&] {
      const ContextGuard guard(driver_, context_);
      joined.machine_code = driver_.compile(write_chain(outline));
    };
    joined.state = has_retired_ || try_to(compile) ? Joined::State::refused : Joined::State::compiled;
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
    trace_chain(chain.launches[0].plan, chain.parts.size());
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
  if (joined.state == Joined::State::counting && (joined.forgone += chain.saving()) >= worthwhile &&
      compiled_ < most_compiled && !has_retired_)
    start_compiling(chain, joined);
  if (joined.state == Joined::State::compiled)
    load(chain, joined);
  return joined.state == Joined::State::loaded && joined.kernel.max_threads >= chain.geometry().threads()
             ? &joined.kernel
             : nullptr;
}

void CudaChains::retire() {
  has_retired_ = true;
  compiler_.idle();
}

} // namespace ferry::runtime
