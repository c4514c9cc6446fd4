// What the runtime needs from one device.
#pragma once

#include "core/failure.hpp"
#include "core/profile.hpp"
#include "core/program.hpp"
#include "devices/foreign_streams.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

namespace ferry::runtime {

/// How a launch's indices lie on a GPU's threads. Axis 0 is x, the fastest dimension.
struct Geometry {
  std::array<std::uint32_t, abi::max_rank> grid = {1, 1, 1};
  std::array<std::uint32_t, abi::max_rank> block = {1, 1, 1};
  bool covers = true; ///< No thread has more indices than the variant's `indices_per_thread`.

  [[nodiscard]] std::uint32_t threads() const { return block[0] * block[1] * block[2]; }
  [[nodiscard]] std::uint64_t blocks() const { return std::uint64_t{grid[0]} * grid[1] * grid[2]; }
  bool operator==(const Geometry&) const = default;
};

/// One variant of a kernel, ready to launch.
struct LoadedKernel {
  const Program* program = nullptr;
  std::size_t symbol = 0; ///< Into `Program::symbols`.
  void* function = nullptr;
  std::uint32_t max_threads = 0;                        ///< Of a block. It is 0 if the device cannot run it.
  std::uint32_t shared_bytes = 0;                       ///< That a block needs, unless the driver has checked that.
  std::uint64_t stack_limit = 0;                        ///< The bytes of stack that recursion may use.
  bool overlaps = false;                                ///< It may start before the kernel before it ends.
  bool can_be_linked = false;                           ///< `Backend::join` can make use of its code.
  mutable const LoadedKernel* restarts_after = nullptr; ///< See `Chain::starts_again`.
  mutable int haste = 0;                                ///< See `Pacing`.
};

class Batch;
class Chain;
struct Link;

/// All that a backend needs to run a kernel once.
struct KernelLaunch {
  const LoadedKernel& kernel;
  const abi::Domain& domain;
  const abi::Plan& plan;
  const Geometry& geometry;
  std::span<std::uint64_t> block; ///< The argument block.
  bool is_awaited = false;        ///< The caller is about to wait for it.
  bool may_be_held = false;       ///< Until the caller flushes the queue, only Ferry can see whether it has started.
  bool takes_larger_grid = false; ///< More blocks would change nothing.
  const Link* link = nullptr;     ///< Null unless it may be a link of a chain.

  /// For a launch in one dimension: whether it has a thread for each index.
  [[nodiscard]] bool covers_singly() const {
    return std::cmp_greater_equal(geometry.blocks() * geometry.threads(), domain.end[0] - domain.begin[0]);
  }
};

inline constexpr std::uint32_t max_block_threads = 1024;
/// This many blocks fill a GPU. A CPU device has no more tasks.
inline constexpr std::uint32_t ample_blocks = 1024;
/// As many multiprocessors as a large GPU has.
inline constexpr std::uint32_t usual_processors = 128;

/// The ways in which backends differ that the rest of the runtime must know of. It asks these, and never the family.
struct BackendTraits {
  bool is_gpu = true;
  /// It only stands in for a GPU, as a CPU under OpenCL does. So a program gets it only by its name.
  bool must_be_named = false;
  /// `launch` returns before the kernel has finished.
  bool queues_launches = false;
  /// `replay` may succeed.
  bool replays = false;
  /// The vendor's driver shuts down during `exit`, before the destructors of globals that are older than it.
  bool shuts_down_early = false;
  /// The largest argument block that `launch` takes. A larger one is put in device memory, and passed by address.
  std::uint64_t max_block_bytes = abi::max_direct_block;
  std::uint64_t largest_allocation = UINT64_MAX;
};

/// Drives one device through its vendor's interface. Operations take effect in the order of their calls. The caller
/// calls `start` first, and makes one call at a time, but `allocate` and `load` may run beside another.
class Backend {
public:
  explicit Backend(const BackendTraits& traits = {}) : traits_(traits) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // These four work before `start`, and from any thread.
  [[nodiscard]] const BackendTraits& traits() const { return traits_; }
  [[nodiscard]] virtual std::string model() const = 0;
  [[nodiscard]] virtual std::string architecture() const = 0;
  /// Returns the best of a program's images for this device, or null.
  [[nodiscard]] virtual const Image* image_for(const Program& program) const = 0;

  /// Loads the best image that the device accepts, and fails if it refuses them all. This may come before `start`.
  virtual const Image* load_image(const Program& program) { return image_for(program); }

  virtual void start() = 0;
  /// How many multiprocessors the device has, if that is known.
  [[nodiscard]] virtual std::uint32_t processors() const { return usual_processors; }
  /// Returns null if memory is short.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) = 0;
  /// Allocates memory that both the host and kernels address. It is never freed.
  virtual void* allocate_shared(std::size_t bytes) = 0;

  /// Both return when the host's memory is free to use.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Uploads to memory that no earlier operation uses, and so need not wait for those operations.
  virtual void upload_ahead(void* to, const void* from, std::size_t bytes) { upload(to, from, bytes); }
  /// Copies within the device's memory. The ranges must not overlap.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* memory, std::size_t bytes) {
    const std::vector<std::byte> zeros(std::min<std::size_t>(bytes, 1 << 20));
    for (std::size_t done = 0; done < bytes; done += zeros.size())
      upload(static_cast<std::byte*>(memory) + done, zeros.data(), std::min(zeros.size(), bytes - done));
  }

  virtual LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) = 0;
  /// Lets launches give the kernel its `shared_bytes`, and returns the most that the device could give.
  virtual std::uint32_t allow_shared_memory(const LoadedKernel& /*kernel*/) { return 0; }
  /// Loads the kernel of calculator.hpp, if the backend can.
  virtual std::optional<LoadedKernel> load_calculator() { return std::nullopt; }
  virtual void launch(const KernelLaunch& request) = 0;
  /// Launches all of a batch at once, if it has a cheap way to. Otherwise it returns false.
  virtual bool replay(Batch& /*batch*/) { return false; }
  /// Returns a kernel that does the work of all the chain's launches, if it has one by now.
  virtual const LoadedKernel* join(Chain& /*chain*/) { return nullptr; }
  virtual void wait() = 0;

  // The next group lets the program's own calls to the vendor's libraries work beside Ferry.
  /// Returns the native stream on which the work is queued, if there is one.
  [[nodiscard]] virtual void* stream() const { return nullptr; }
  /// Makes the device current for a library that the calling thread is about to use. Pass the result to `leave`.
  virtual void* enter() { return nullptr; }
  virtual void leave(void* /*entered*/) {}
  /// Returns null if the program can have no streams of its own on this device.
  virtual ForeignStreams* foreign_streams() { return nullptr; }
  /// See `WithoutCaptureRules`. The second takes the result of the first. Both work before `start`.
  [[nodiscard]] virtual int lift_capture_rules() const { return 0; }
  virtual void restore_capture_rules(int /*earlier*/) const {}
  /// Waits for what libraries have queued.
  virtual void finish_foreign_work() {}
  /// Fails unless kernels can address memory that is lent.
  virtual void adopt(const void* /*memory*/, std::size_t /*bytes*/) const {}
  /// Whether the address is in a GPU's own memory, which the host cannot read.
  [[nodiscard]] virtual bool is_beyond_host(const void* /*memory*/) const { return false; }
  virtual void pin(void* /*memory*/, std::size_t /*bytes*/) {}
  virtual void unpin(void* /*memory*/) {}
  /// Is called during `exit`, while the libraries that `start` opened still work.
  virtual void retire() {}

  /// The program may reset a device, which frees all its memory, the shared kind too. `was_reset` knows of that only
  /// after this has been called.
  virtual void look_for_reset() {}
  [[nodiscard]] bool was_reset() const { return was_reset_.load(std::memory_order_relaxed); }
  void refuse_if_reset() const {
    if (was_reset()) [[unlikely]]
      fail("the program has reset the ", model(),
           ", and all that Ferry had there is gone: ", "call cudaDeviceReset only after Ferry's last use of it");
  }

  /// Notes the time at which the device reaches this point of its work. After a wait, `take_marks` returns those times.
  virtual void mark() { marks_.push_back(Clock::now()); }
  virtual std::vector<Clock::time_point> take_marks() { return std::exchange(marks_, {}); }

protected:
  void note_reset() { was_reset_ = true; }

private:
  BackendTraits traits_;
  std::atomic<bool> was_reset_ = false;
  std::vector<Clock::time_point> marks_;
};

/// While the program captures some stream into a graph, the driver refuses to allocate or to wait, since no graph could
/// repeat that. Ferry does neither on a graph's behalf, so this lifts the ban for the calling thread.
class WithoutCaptureRules {
public:
  explicit WithoutCaptureRules(const Backend& backend) : backend_(backend), earlier_(backend.lift_capture_rules()) {}
  WithoutCaptureRules(const WithoutCaptureRules&) = delete;
  WithoutCaptureRules& operator=(const WithoutCaptureRules&) = delete;
  ~WithoutCaptureRules() { backend_.restore_capture_rules(earlier_); }

private:
  const Backend& backend_;
  int earlier_;
};

/// What a search for one family's devices found.
struct Discovery {
  std::vector<std::unique_ptr<Backend>> backends;
  /// The reasons why GPUs that the machine has are not among the backends.
  std::vector<std::string> obstacles;
};

Discovery discover_cpu();
Discovery discover_cuda();
Discovery discover_amd();
Discovery discover_opencl();

} // namespace ferry::runtime
