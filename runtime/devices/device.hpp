#pragma once

#include "core/range_set.hpp"
#include "core/traffic.hpp"
#include "devices/allocator.hpp"
#include "devices/backend.hpp"
#include "devices/late_faults.hpp"
#include "devices/worker.hpp"
#include "prover/writes.hpp"

#include <ferry/abi/kernel.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace ferry::runtime {

struct BoundFusion;

/// One call site's kernel on one device. Its address is the tag that a fault carries.
struct BoundKernel {
  const abi::CallSite* site = nullptr;
  const abi::Plan* plan = nullptr;
  std::array<LoadedKernel, 2> variants; ///< By `abi::Variant`; each is loaded at its first use.

  std::vector<bool> is_result;             ///< For each leaf, whether it is only where a reduction's value goes.
  std::vector<std::uint32_t> index_leaves; ///< Those that it only reads, and whose integers the summary depends on.

  struct Proof {
    std::vector<std::int64_t> facts;
    std::uint64_t sum_of_facts = 0; ///< Tells most launches apart at once.
    bool hoisted_checks_pass = false;
    bool may_fault = true;
    std::vector<prover::Writes> writes;       ///< For each leaf, those of its array.
    std::vector<std::uint8_t> is_overwritten; ///< For each leaf: all of it, and nothing reads what it held.

    /// By leaf, for the kernel's `index_leaves`: what the latest launches with this proof had there.
    std::vector<std::pair<HostRange, std::uint64_t>> index_editions;
    std::uint64_t launches_with_those = 0;
    bool passes_with_those = false;
    bool earlier_ones_lasted = false; ///< Long enough to be worth measuring.
  };
  std::array<Proof, 8> proofs; ///< Of its latest launches that differ.
  std::size_t oldest_proof = 0;

  BoundFusion* fusion = nullptr; ///< If it is a part of one.
  std::size_t part = 0;
  std::size_t first_fused_leaf = 0; ///< Into `abi::Fusion::arrays`.
};

/// One fused kernel on one device.
struct BoundFusion {
  const abi::Fusion* record = nullptr;
  std::size_t symbol = 0;
  BoundKernel whole; ///< It goes by the site of its first part.
  /// Where on the device each of the plan's leaves is, as far as the parts so far have shown.
  std::vector<std::optional<HostRange>> arrays;
  std::vector<std::int64_t> facts, proved_facts;
  bool is_legal = false; ///< With `proved_facts`.
};

/// A backend with its memory, its loaded kernels and its faults. Any access of the program's may lead to a download or
/// a wait, so those move to Ferry's own stack by themselves.
class Device {
public:
  Device(abi::DeviceId id, std::unique_ptr<Backend> backend);

  [[nodiscard]] abi::DeviceId id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Why the device cannot run a program's kernels; empty if it can.
  [[nodiscard]] std::string obstacle_for(const Program& program) const;

  /// Starts the device with programs that it has code for, and says why if that fails. It takes the lock itself.
  std::string obstacle_on_trial(std::span<const Program* const> programs);

  /// Fails if the program has no code for this device. It takes the lock itself.
  BoundKernel& bind(const Program& program, std::size_t site);

  /// Starts the device if need be. Everything below needs the lock.
  [[nodiscard]] std::unique_lock<std::mutex> acquire();
  /// Waits for the device if it has started, and collects a fault. In `exit`, it takes any that no thread has heard of.
  void finish();

  /// Once the work that was handed to another thread is done.
  Backend& backend() {
    release_held();
    worker_.drain();
    allocator_.note_work();
    return *backend_;
  }
  [[nodiscard]] bool is_beyond_host(const void* memory) const { return backend_->is_beyond_host(memory); }
  Allocator& allocator() { return allocator_; }

  const LoadedKernel& load(const Program& program, BoundKernel& kernel, abi::Variant variant);
  struct Outlook {
    bool may_fault;
    bool is_awaited; ///< The caller is about to wait for it.
  };
  void launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);

  /// A launch that waits to be fused. All that reaches the backend sends those off first.
  struct HeldLaunch {
    const BoundKernel* kernel;
    const LoadedKernel* code;
    abi::Domain domain;
    Geometry geometry;
  };
  void hold(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);
  [[nodiscard]] std::span<const HeldLaunch> held() const { return held_; }
  /// End to end.
  [[nodiscard]] std::span<std::uint64_t> held_blocks() { return held_blocks_; }
  const LoadedKernel& load(const Program& program, BoundFusion& fusion);
  void replace_held(const KernelLaunch& request, const BoundKernel& fused, bool is_awaited);
  void release_held() {
    if (!held_.empty())
      issue_held();
  }

  void wait();
  /// Whether a kernel of the calling thread's since the last wait may yet fault.
  [[nodiscard]] bool may_fault() const { return faults_.may_fault(); }
  /// Fails if a kernel of the calling thread's has faulted so far, or one whose results it depends on. Otherwise it
  /// does not wait.
  void collect_fault();
  /// The calling thread is about to use this part of the device's memory. If another thread's fault has spoiled that,
  /// `collect_fault` says so. Launches, `download` and `copy` call this themselves.
  void depend_on(HostRange memory);

  /// Begins a launch of the calling thread's. Returns the device's address of the `abi::Status` that it reports to.
  const void* begin_launch();
  /// That launch uses this part of the device's memory.
  void will_use(HostRange memory, bool writes) {
    if (!faults_.is_claimant_alone()) [[unlikely]]
      depend_on(memory);
    if (writes)
      launch_writes_.push_back(memory);
  }

  /// Copies of users' data, which are counted. `is_idle` says that no work so far needs the memory at `to`.
  void upload(std::byte* to, HostRange from, Label label, bool is_idle = false);
  void download(HostRange to, const std::byte* from, Label label);
  /// Within the device's memory. The ranges do not overlap.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Puts a copy that has just ended on the timeline.
  void record_copy(Profile::Kind kind, std::size_t bytes, Label label, Clock::time_point start) const;
  /// Returns at once, and sets `done` later if the copy succeeds. The memory must stay as it is until then, or until
  /// `await_uploads`.
  void start_upload(std::byte* to, HostRange from, Label label, std::atomic<bool>& done);
  void await_uploads() { worker_.idle(); }

  /// Memory that both the host and kernels address, for the results of a launch that is waited for.
  static constexpr std::size_t mailbox_size = 16 << 10;
  [[nodiscard]] std::byte* mailbox() const { return mailbox_; }

  /// Makes room for a kernel's `printf` calls, and prints them once it has finished.
  void reserve_output();
  void print_output(const abi::Plan& plan);

private:
  void start();
  /// These two are of the latest launch's channel.
  [[nodiscard]] std::byte* status() const;
  void reset_status();
  void note_launch(const BoundKernel& kernel, Outlook outlook);
  const LoadedKernel& load(LoadedKernel& loaded, const Program& program, std::size_t symbol, const abi::Plan& plan);
  void find_fusion(const Program& program, std::size_t site, BoundKernel& kernel);
  void issue(const KernelLaunch& request, const BoundKernel& kernel, bool is_awaited);
  void issue_held();
  void limit_timed();
  void run(const KernelLaunch& request);

  abi::DeviceId id_;
  std::unique_ptr<Backend> backend_;
  std::string name_;
  std::mutex mutex_;
  bool started_ = false;
  Profile* profile_ = nullptr;
  std::vector<const BoundKernel*> timed_; ///< Each has two of the backend's marks.
  std::byte* mailbox_ = nullptr;
  LateFaults faults_;
  std::vector<HostRange> launch_writes_;
  Allocator allocator_;
  Allocation status_memory_; ///< One status for each channel.
  Allocation output_memory_;
  std::unordered_map<const abi::CallSite*, BoundKernel> kernels_;
  std::array<std::atomic<BoundKernel*>, 64> recent_kernels_{}; ///< Some of those, to be found without the lock.
  std::unordered_map<const abi::Fusion*, BoundFusion> fusions_;
  std::vector<HeldLaunch> held_;
  std::vector<std::uint64_t> held_blocks_;
  Worker worker_;
};

} // namespace ferry::runtime
