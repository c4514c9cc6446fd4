// The CPU devices: libomptarget's host plugin, which calls a kernel's entry once and leaves the threads to Ferry.

#include "core/process.hpp"
#include "core/thread_key.hpp"
#include "devices/cpu_grid.hpp"
#include "devices/omp_backend.hpp"
#include "devices/thread_pool.hpp"

#include <ferry/abi/kernel.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <csetjmp>
#include <cstring>
#include <utility>

namespace ferry::runtime {
namespace {

constexpr int cpu_devices = 4; // libomptarget's host plugin offers this many.

thread_local std::jmp_buf* fault_exit = nullptr;

/// Implements `abi::CpuTask::frames`.
void* thread_frames(std::uint64_t bytes) {
  struct alignas(abi::frame_alignment) Line {
    std::array<std::byte, abi::frame_alignment> bytes;
  };
  static const ThreadKey key([](void* owned) { delete static_cast<std::vector<Line>*>(owned); });
  auto* lines = static_cast<std::vector<Line>*>(key.get());
  if (lines == nullptr)
    key.set(lines = new std::vector<Line>);
  lines->reserve(bytes / sizeof(Line)); // An arena may be far larger than what is touched of it.
  return lines->data();
}

/// A kernel's frames have nothing to destroy, so a fault can jump over them.
void run_task(abi::CpuKernel kernel, const void* block, abi::CpuTask task) {
  std::jmp_buf exit;
  fault_exit = &exit;
  task.abandon = [] { _longjmp(*fault_exit, 1); };
  task.frames = thread_frames;
  if (_setjmp(exit) == 0)
    kernel(block, &task);
}

/// One launch, as the image's entry point gets it.
struct Spread : abi::CpuLaunch {
  const KernelLaunch* request;
  const void* block;
  mutable bool lacks_room = false;

  void over_grid(abi::CpuKernel kernel) const { lacks_room = !simulate_grid(kernel, block, request->geometry); }

  /// Cuts the indices into tasks for the thread pool. It cuts the slowest dimensions first, so that inner loops stay
  /// long.
  void over_cores(abi::CpuKernel kernel) const {
    constexpr std::int64_t tasks_per_thread = 4;
    auto& pool = immortal<ThreadPool>();
    const abi::Domain& domain = request->domain;
    std::size_t rank = request->plan.indices.size(); // A variant may have made dimensions of the kernel's loops.
    while (rank < abi::max_rank && domain.end[rank] > domain.begin[rank] && request->plan.variants.front().reshapes())
      ++rank;
    const auto team_size = [&](std::size_t d) {
      return request->plan.team.empty() ? 1 : std::int64_t{request->plan.team[d]};
    };
    const auto teams_along = [&](std::size_t d) { return (domain.end[d] - domain.begin[d]) / team_size(d); };
    const std::int64_t wanted = std::min<std::int64_t>(tasks_per_thread * pool.size(), ample_blocks);
    std::array<std::int64_t, abi::max_rank> parts = {1, 1, 1};
    std::int64_t tasks = 1;
    for (std::size_t d = 0; d < rank; ++d) {
      parts[d] = std::clamp(wanted / tasks, std::int64_t{1}, teams_along(d));
      tasks *= parts[d];
    }
    const auto run_part = [&](std::uint32_t number) {
      std::int64_t rest = number;
      abi::CpuTask task{.number = static_cast<std::uint64_t>(rest), .count = static_cast<std::uint64_t>(tasks)};
      for (std::size_t d = rank; d-- > 0; rest /= parts[d]) {
        const auto [length, extra] = std::div(teams_along(d), parts[d]);
        const std::int64_t part = rest % parts[d];
        task.begin[d] = domain.begin[d] + (((part * length) + std::min(part, extra)) * team_size(d));
        task.end[d] = task.begin[d] + ((length + (part < extra ? 1 : 0)) * team_size(d));
      }
      run_task(kernel, block, task);
    };
    pool.run(static_cast<std::uint32_t>(tasks), std::cref(run_part));
  }
};

/// libomptarget's numbers for the CPU devices.
struct HostDevices {
  HostDevices() {
    const std::vector<std::string> names = immortal<OmpTarget>().bring_up(bare_elf_header(ET_DYN, EM_X86_64));
    for (std::size_t number = 0; number < names.size(); ++number)
      if (OmpTarget::is_host(names[number]))
        numbers.push_back(static_cast<int>(number));
    if (numbers.size() < cpu_devices)
      fail("libomptarget has no plugin for this machine's processor");
  }

  std::vector<int> numbers;
};

class CpuBackend final : public OmpBackend {
public:
  explicit CpuBackend(int ordinal) : OmpBackend({.is_gpu = false, .max_block_bytes = UINT64_MAX}), ordinal_(ordinal) {}

  [[nodiscard]] std::string model() const override { return {}; }
  [[nodiscard]] std::string architecture() const override { return "cpu"; }

  void start() override {
    const std::vector<int>& numbers = immortal<HostDevices>().numbers;
    set_number(numbers[ordinal_]);
    // libomptarget offers a CPU image to all four devices, so each needs a source, even if it has not started.
    for (const int sibling : numbers)
      load_embedded_images(sibling);
  }

  void* allocate(std::size_t bytes) override {
    // Where the system promises memory that it does not have, the process would be killed during the copy.
    static const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
    return bytes < installed ? omp().allocate(number(), bytes) : nullptr;
  }
  void free(void* memory) override { omp().free(number(), memory); }

  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& /*plan*/) override {
    if (!loaded_.contains(&program))
      require_room_for(program);
    omp().load(number(), program);
    if (loaded_.insert(&program).second && loaded_.size() == 1)
      run_before_exit([this] { load_everything(); });
    constexpr std::uint64_t stack_limit = 1 << 20; // Well within the stack that `on_own_stack` gives.
    return {.program = &program, .symbol = symbol, .max_threads = max_block_threads, .stack_limit = stack_limit};
  }

  void launch(const KernelLaunch& request) override {
    Spread spread{{[](const abi::CpuLaunch* self, abi::CpuKernel kernel) {
                     static_cast<const Spread*>(self)->over_cores(kernel);
                   },
                   [](const abi::CpuLaunch* self, abi::CpuKernel kernel) {
                     static_cast<const Spread*>(self)->over_grid(kernel);
                   }},
                  &request,
                  request.block.data()};
    auto slot = reinterpret_cast<std::uint64_t>(&spread);
    omp().launch(number(), request.kernel, {}, {&slot, 1});
    if (spread.lacks_room)
      fail("the host has no room for the stacks of the threads that cpu-schedule=gpu simulates");
  }

private:
  /// libomptarget loads an image through a file, and aborts if it cannot write that.
  void require_room_for(const Program& program) const {
    std::FILE* file = std::tmpfile();
    const int error = file != nullptr ? posix_fallocate(fileno(file), 0, std::ssize(image_for(program)->bytes)) : errno;
    if (file != nullptr)
      std::fclose(file);
    if (error != 0)
      fail("the kernels of ", program.source,
           " cannot be written to /tmp, from where the CPU device loads them: ", std::strerror(error));
  }

  /// Loads all files' kernels as the process exits. The destructors of globals may still launch any of them, and by
  /// then LLVM's loader is gone.
  void load_everything() const {
    for (const Program* program : immortal<Programs>().with_code())
      if (image_for(*program) != nullptr)
        omp().load(number(), *program);
  }

  int ordinal_;
  std::set<const Program*> loaded_;
};

} // namespace

Discovery discover_cpu() {
  Discovery found;
  for (int ordinal = 0; ordinal < cpu_devices; ++ordinal)
    found.backends.push_back(std::make_unique<CpuBackend>(ordinal));
  return found;
}

} // namespace ferry::runtime
