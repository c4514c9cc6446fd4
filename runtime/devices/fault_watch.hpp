// Gives each launch an `abi::Status` to report to, and turns kernels' faults into failures of the right thread.
// late_faults.hpp has the rules for which thread that is.
#pragma once

#include "devices/queue.hpp"

namespace ferry::runtime {

/// Its methods need the device's lock. "The thread" is the calling one, and ranges are of the device's memory.
class FaultWatch {
public:
  FaultWatch(Backend& backend, Allocator& allocator, Queue& queue, LateFaults& books)
      : backend_(backend), allocator_(allocator), queue_(queue), books_(books) {}

  /// What kernels fill. A graph has no thread, so the faults on all detours share one record, and any thread may hear.
  struct Records {
    LateFaults::Records of_channels;
    abi::FaultRecord of_detours;
  };
  static constexpr std::size_t status_bytes = (LateFaults::channel_count + 1) * sizeof(abi::Status);

  /// Takes device memory for a status for each record.
  void start(Allocation statuses, Records& records);

  /// Begins a launch of the thread's. Returns the device's address of the status that it reports to. A reduction
  /// `counts_blocks` there, so on a detour it gets a status of its own, which lasts until `end_detour`.
  const void* begin_launch(bool counts_blocks = false);
  void end_detour() { own_status_ = {}; }
  /// If this is false, a launch that cannot fault need not declare its ranges.
  [[nodiscard]] bool is_watching() const { return !books_.is_idle(); }
  /// Declares a range that the launch which has just begun uses.
  void will_use(HostRange memory, bool writes) {
    if (!books_.is_selected_alone()) [[unlikely]]
      depend_on(memory);
    if (writes)
      books_.will_write(memory);
  }
  /// Declares a range that the thread is about to use. If another thread's fault has spoiled it, `collect` says so.
  /// Launches and `Copies` call this themselves.
  void depend_on(HostRange memory);
  /// Declares a range that a copy of the thread's writes, so that an earlier fault of the thread's spoils it too.
  void note_copy_to(HostRange memory) { books_.note_writes({&memory, 1}); }

  /// Whether a kernel that the thread has launched since the last wait may yet fault.
  [[nodiscard]] bool may_fault() const { return books_.may_fault(); }
  /// Fails if a kernel of the thread's has faulted so far, or one whose results it depends on. Otherwise it returns
  /// without waiting.
  void collect();
  /// Does the part of that which is for detours.
  void collect_from_detours();

  // A status also tells a kernel where to print. These are for `KernelOutput`.
  /// Puts the buffer in every status from now on.
  void set_output(std::span<abi::OutputPiece> buffer);
  /// The device's address of the latest launch's status.
  [[nodiscard]] std::byte* status() const {
    return statuses_.data() + (books_.selected().number * sizeof(abi::Status));
  }
  /// Makes that status say that nothing has faulted or been printed.
  void reset_status();

private:
  [[nodiscard]] std::byte* status_of_detours() const { return statuses_.data() + status_bytes - sizeof(abi::Status); }
  void reset_detours();

  Backend& backend_;
  Allocator& allocator_;
  Queue& queue_;
  LateFaults& books_;
  Allocation statuses_, own_status_;
  abi::FaultRecord* record_of_detours_ = nullptr;
  std::span<abi::OutputPiece> output_;
};

} // namespace ferry::runtime
