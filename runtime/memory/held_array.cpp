#include "memory/held_array.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"

#include <cassert>
#include <utility>

namespace ferry::runtime {
namespace {

constinit std::atomic<std::uint64_t> latest_held = 0;

} // namespace

HeldArray::HeldArray(Mirror memory, Kind held_as, std::size_t alignment, std::size_t tail_padding)
    : mirror(std::move(memory)), kind(held_as), serial(++latest_held), is_filled(!has_host_copy()),
      access(usual_access()),
      fence(mirror.pieces_in(mirror.host()), tail_padding, alignment, [this] { return complaint(); }) {}

void HeldArray::renew_serial() { serial = ++latest_held; }

std::string HeldArray::complaint() const {
  // Every `preload` builds this message in advance, and `text` would take longer than the rest of its work.
  const abi::CallSite& site = *mirror.label.site;
  return "ferry: " + site.file + ":" + std::to_string(site.line) + ": the host " +
         (is_exclusive() ? "read, wrote" : "wrote") + " or freed '" + mirror.label.spell() + "' while " +
         holder_name() + " held it on " + mirror.device().name() + ": release the handle first";
}

const char* HeldArray::holder_name() const {
  // In the order of `Kind`.
  constexpr std::array names = {"'preload'", "'preload_mut'", "a Buffer", "'lend'", "'lend'"};
  return names.at(static_cast<std::size_t>(kind));
}

void HeldArray::start_filling() {
  assert(has_host_copy() && "only a staged array is filled from the host");
  constexpr std::size_t worth_a_thread = std::size_t{16} << 20;
  const HostRange host = mirror.host();
  if (host.size() >= worth_a_thread && mirror.atlas() == nullptr && !is_exiting())
    return mirror.device().copies().start_upload(mirror.translate(host.begin), host, mirror.label, is_filled);
  mirror.upload(host);
  is_filled = true;
}

void HeldArray::fill() {
  mirror.device().copies().await_uploads();
  if (!is_filled)
    mirror.upload(mirror.host());
  is_filled = true;
}

void HeldArray::report_stray_write() {
  if (std::exchange(has_stray_write, false))
    throw Failure{complaint()};
}

} // namespace ferry::runtime
