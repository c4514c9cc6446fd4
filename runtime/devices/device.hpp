#pragma once

#include "devices/allocator.hpp"
#include "devices/backend.hpp"

#include <ferry/abi/kernel.hpp>

#include <mutex>
#include <unordered_map>

namespace ferry::runtime {

/// One call site's kernel on one device. Its address is the tag that a fault carries.
struct BoundKernel {
  const abi::CallSite* site = nullptr;
  const abi::Plan* plan = nullptr;
  std::array<LoadedKernel, 2> variants; ///< By `abi::Variant`; each is loaded at its first use.

  struct Proof {
    std::vector<std::int64_t> facts;
    bool hoisted_checks_pass = false;
  };
  std::array<Proof, 8> proofs; ///< Of its latest launches that differ.
};

/// A backend with its memory, its loaded kernels and its faults.
class Device {
public:
  Device(abi::DeviceId id, std::unique_ptr<Backend> backend);

  [[nodiscard]] abi::DeviceId id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Why the device cannot run a program's kernels; empty if it can.
  [[nodiscard]] std::string obstacle_for(const Program& program) const;

  /// Starts the device if need be. Everything below needs the lock.
  [[nodiscard]] std::unique_lock<std::mutex> acquire();
  /// Waits for the device if it has started, and fails with its fault if it has one.
  void finish();

  Backend& backend() { return *backend_; }
  Allocator& allocator() { return allocator_; }

  BoundKernel& bind(const Program& program, std::size_t site);
  const LoadedKernel& load(const Program& program, BoundKernel& kernel, abi::Variant variant);
  void launch(const KernelLaunch& request);
  void wait();

  /// The device's address of its `abi::Status`.
  [[nodiscard]] const void* status() const { return status_memory_.data(); }
  /// Fails with the first fault since the last call, if a kernel has had one so far. It does not wait otherwise.
  void collect_fault();

  /// Makes room for a kernel's `printf` calls, and prints them once it has finished.
  void reserve_output();
  void print_output(const abi::Plan& plan);

private:
  void start();
  void reset_status();

  abi::DeviceId id_;
  std::unique_ptr<Backend> backend_;
  std::string name_;
  std::mutex mutex_;
  bool started_ = false;
  bool busy_ = false;
  Allocator allocator_;
  Allocation status_memory_;
  Allocation output_memory_;
  abi::Status clean_status_{};
  std::unordered_map<const abi::CallSite*, BoundKernel> kernels_;
};

} // namespace ferry::runtime
