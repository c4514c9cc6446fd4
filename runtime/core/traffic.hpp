// Counts launches and copies for `ferry::stats`, and prints them under FERRY_TRACE.
#pragma once

#include <ferry/abi/manifest.hpp>

namespace ferry::runtime {

enum class Direction : std::uint8_t { to_device, to_host };

/// Names some data in traces and errors, along with the call that asked for it.
struct Label {
  const abi::Name* name;
  const abi::CallSite* site;

  [[nodiscard]] std::string spell() const { return name->spell(site->arguments); }
};

void count_launch(abi::DeviceId device, const abi::Plan& plan, const abi::CallSite& site);
void trace_fusion(const abi::Plan& plan, const abi::CallSite& site);
void trace_chain(const std::string& kernels);
void trace_schedule(const abi::Variant& variant, const abi::CallSite& site, std::uint64_t blocks, std::uint32_t threads,
                    std::uint32_t lanes, std::uint32_t splits);
void count_copy(abi::DeviceId device, Direction direction, std::uint64_t bytes, Label label);
abi::Counters counters();

/// Returns the site as "file:line".
std::string location(const abi::CallSite& site);

} // namespace ferry::runtime
