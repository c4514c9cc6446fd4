// What the runtime needs from a backend in order to work beside the program's own streams, and on them.
#pragma once

#include <cstddef>

namespace ferry::runtime {

struct KernelLaunch;

/// A stream is the vendor's handle. The caller holds the device's lock.
class ForeignStreams {
public:
  ForeignStreams() = default;
  ForeignStreams(const ForeignStreams&) = delete;
  ForeignStreams& operator=(const ForeignStreams&) = delete;
  virtual ~ForeignStreams() = default;

  virtual bool is_captured(void* stream) = 0;

  /// Has the backend's later work come after the stream's work so far.
  virtual void follow(void* stream) = 0;
  /// Has the stream's later work come after the backend's work so far.
  virtual void lead(void* stream) = 0;
  virtual void wait(void* stream) = 0;

  // These take effect in the stream's order, never wait for it, and can be captured.
  /// Returns null if memory is short.
  virtual void* allocate(void* stream, std::size_t bytes) = 0;
  virtual void free(void* stream, void* memory) = 0;
  /// Uploads a few whole words.
  virtual void store(void* stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* stream, void* memory, std::size_t bytes) = 0;
  virtual void launch(void* stream, const KernelLaunch& request) = 0;
};

/// Says that a device's work goes to one of the program's streams for now. Such work is in no order with the device's
/// other work, so it must have memory of its own.
struct Detour {
  ForeignStreams* streams = nullptr;
  void* stream = nullptr;

  explicit operator bool() const { return streams != nullptr; }
};

} // namespace ferry::runtime
