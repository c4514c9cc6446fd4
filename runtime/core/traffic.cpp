#include "core/traffic.hpp"

#include "core/failure.hpp"
#include "core/settings.hpp"

#include <unistd.h>

#include <array>
#include <atomic>

namespace ferry::runtime {
namespace {

struct Totals {
  std::atomic<std::uint64_t> launches;
  std::array<std::atomic<std::uint64_t>, 2> copies, bytes; ///< By `Direction`.
};

constinit Totals totals{};

void write_line(const auto&... parts) {
  // This avoids stdio: a thread that a signal has stopped may hold the lock of `stderr` while it waits for this copy.
  const std::string line = text("ferry: ", parts..., "\n");
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void trace(const abi::CallSite& site, const auto&... parts) { write_line(location(site), ": ", parts...); }

} // namespace

std::string location(const abi::CallSite& site) { return text(site.file, ":", site.line); }

void count_launch(abi::DeviceId device, const abi::Plan& plan, const abi::CallSite& site) {
  totals.launches.fetch_add(1, std::memory_order_relaxed);
  if (immortal<Settings>().trace)
    trace(site, "launch '", plan.name, "' on ", spell(device));
}

void trace_fusion(const abi::Plan& plan, const abi::CallSite& site) {
  if (immortal<Settings>().trace)
    trace(site, "run as one kernel: ", plan.name);
}

void trace_chain(const std::string& kernels) {
  if (immortal<Settings>().trace)
    write_line("from now on, a chain runs as one kernel: ", kernels);
}

void trace_schedule(const abi::Variant& variant, const abi::CallSite& site, std::uint64_t blocks, std::uint32_t threads,
                    std::uint32_t lanes, std::uint32_t splits) {
  if (!immortal<Settings>().trace)
    return;
  const bool is_on_grid = variant.mapping != abi::Mapping::task_loop;
  trace(site, "schedule '", variant.symbol.substr(variant.symbol.find_last_of("0123456789") + 2), "'",
        is_on_grid ? text(", ", blocks, " blocks of ", threads, " threads") : "",
        variant.mapping == abi::Mapping::grid_groups ? text(", ", lanes, " lanes for each index") : "",
        splits > 1 ? text(", split among ", splits, " blocks") : "");
}

void count_copy(abi::DeviceId device, Direction direction, std::uint64_t bytes, Label label) {
  totals.copies.at(static_cast<std::size_t>(direction)).fetch_add(1, std::memory_order_relaxed);
  totals.bytes.at(static_cast<std::size_t>(direction)).fetch_add(bytes, std::memory_order_relaxed);
  if (immortal<Settings>().trace)
    trace(*label.site, "copy '", label.spell(), direction == Direction::to_device ? "' to " : "' from ", spell(device),
          ", ", bytes, " bytes");
}

abi::Counters counters() {
  return {.launches = totals.launches,
          .copies_to_device = totals.copies[0],
          .copies_to_host = totals.copies[1],
          .bytes_to_device = totals.bytes[0],
          .bytes_to_host = totals.bytes[1]};
}

} // namespace ferry::runtime
