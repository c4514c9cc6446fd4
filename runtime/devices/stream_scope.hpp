// Keeps a thread's work in order with the program's own stream, while a `ferry::StreamScope` names one.
//
// Work that needs nothing but lent memory takes a detour to that stream. Any other work stays on the backend's, where
// the allocator and the shelves rely on one order, and events put it between the stream's earlier and later work. A
// graph cannot capture that, so during a capture all work takes the detour, or is refused.
#pragma once

#include "devices/device.hpp"

struct ferry::abi::Scope {
  runtime::Device& device;
  void* stream;
  runtime::ForeignStreams* streams; ///< Null if the device has none. The scope then only makes it current.
  Scope* outer;
  runtime::WithoutCaptureRules relaxed{device.backend()};
};

namespace ferry::runtime {

/// The thread's innermost scope, or null.
const abi::Scope* current_scope();
/// The thread's innermost scope for the device, if that has a stream.
const abi::Scope* scope_for(const Device& device);

/// Whether the stream of one of the thread's scopes is being captured.
bool is_capturing();

/// Lent memory that outlives a scope's edge is used on both sides of it. These take the device's lock.
abi::Scope* begin_scope(Device& device, void* stream, bool has_lent_memory);
void end_scope(abi::Scope* scope, bool has_lent_memory);

/// Puts the device's work in the order of the thread's stream, if it has one, for as long as this object and the
/// device's lock last.
class InStreamOrder {
public:
  enum class Needs : std::uint8_t { lent_memory, device_memory, host };

  /// Fails if the work needs the host while the stream is captured. `explain` then says what cannot be captured.
  InStreamOrder(Device& device, Needs needs, const std::function<std::string()>& explain = {});
  InStreamOrder(const InStreamOrder&) = delete;
  InStreamOrder& operator=(const InStreamOrder&) = delete;
  ~InStreamOrder() noexcept(false);

  /// Starts the detour, if there is to be one. What comes before this may prepare the device's memory.
  void divert();
  [[nodiscard]] bool takes_detour() const { return takes_detour_; }

private:
  Device& device_;
  const abi::Scope* scope_;
  bool takes_detour_ = false, waits_for_backend_ = false;
  int exceptions_ = 0;
};

} // namespace ferry::runtime
