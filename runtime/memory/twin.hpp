// Merges a kernel's writes into an array that another thread or process may be writing too.
#pragma once

#include "memory/mirror.hpp"

namespace ferry::runtime {

/// A record of what a mirror was given, for when the host cannot tell which bytes the device will write. Only the bytes
/// that differ from the record come back, so the others keep what another thread or process has put there meanwhile.
class Twin {
public:
  explicit Twin(HostRange host) : host_(host), bytes_(new std::byte[host.size()]) {}

  /// Promises that the device writes only whole, aligned units of that many bytes. Larger units are quicker to compare.
  void expect_unit(std::size_t bytes) { unit_ = std::min(unit_, bytes); }

  void upload(const Mirror& mirror, HostRange part);
  void download(const Mirror& mirror, HostRange part);

private:
  [[nodiscard]] std::byte* record_of(std::uintptr_t host) const { return bytes_.get() + (host - host_.begin); }
  template <class Unit> void merge(HostRange part, const std::byte* fresh);

  HostRange host_;
  std::unique_ptr<std::byte[]> bytes_; // NOLINT(modernize-avoid-c-arrays): a vector would fill them.
  std::size_t unit_ = sizeof(std::uint64_t);
};

} // namespace ferry::runtime
