// One device: its lock, its start and its end, and the parts that do its work.
#pragma once

#include "devices/bound_kernels.hpp"
#include "devices/copies.hpp"
#include "devices/kernel_output.hpp"
#include "devices/scalars.hpp"

#include <mutex>

namespace ferry::runtime {

/// The parts are in layers, and each uses only those before it:
///
///   Backend       the vendor's interface
///   BoundKernels  each call site's kernel, and its loaded code
///   Allocator     the device's memory
///   Timeline      the device's events for FERRY_PROFILE
///   Queue         the order of its work, and waiting for it
///   FaultWatch    which thread hears of which fault
///   Copies        copies of the program's data
///   Scalars       the results of reductions, and arithmetic on them
///   KernelOutput  what kernels print
class Device {
public:
  Device(abi::DeviceId id, std::unique_ptr<Backend> backend);

  // These need no lock, or take it themselves.
  [[nodiscard]] abi::DeviceId id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Gives only what the backend says of itself. Work goes through `queue`.
  [[nodiscard]] const Backend& backend() const { return *backend_; }
  BoundKernels& kernels() { return kernels_; }
  [[nodiscard]] const BoundKernels& kernels() const { return kernels_; }
  /// Loads programs that the device has code for, and starts it. Returns why that failed, or an empty string.
  std::string try_to_start(std::span<const Program* const> programs);
  /// Waits for the device if it has started, and fails if a kernel of the calling thread's has faulted. During `exit`,
  /// it fails with any fault that no thread has heard of.
  void finish();

  /// Takes the lock, and starts the device if need be. Everything below needs the lock.
  [[nodiscard]] std::unique_lock<std::mutex> acquire();

  Allocator& allocator() { return allocator_; }
  Queue& queue() { return queue_; }
  FaultWatch& faults() { return faults_; }
  Copies& copies() { return copies_; }
  Scalars& scalars() { return scalars_; }
  KernelOutput& output() { return output_; }

  /// See `InStreamOrder`.
  void take_detour(Detour detour);

  /// The mailbox is memory that both the host and kernels address. It holds results that are too large for a scalar.
  static constexpr std::size_t mailbox_size = 16 << 10;
  [[nodiscard]] std::byte* mailbox() const { return mailbox_; }

private:
  void start();

  abi::DeviceId id_;
  std::unique_ptr<Backend> backend_;
  std::string name_;
  std::mutex mutex_;
  bool started_ = false;
  std::byte* mailbox_ = nullptr;

  BoundKernels kernels_;
  LateFaults late_faults_; ///< The books behind `faults_`, which the allocator and the queue also keep up to date.
  Allocator allocator_;
  Timeline timeline_;
  Queue queue_;
  FaultWatch faults_;
  Copies copies_;
  Scalars scalars_;
  KernelOutput output_;
};

} // namespace ferry::runtime
