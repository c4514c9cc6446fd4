// The exported functions of ferry/abi/runtime.hpp. No exception crosses them.

#include "core/failure.hpp"
#include "core/own_stack.hpp"
#include "core/process.hpp"
#include "core/traffic.hpp"
#include "devices/registry.hpp"
#include "devices/stream_scope.hpp"
#include "host/allocations.hpp"
#include "host/signals.hpp"
#include "launch/index_arrays.hpp"
#include "launch/launch.hpp"
#include "launch/library_call.hpp"
#include "memory/handles.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"
#include "memory/pinned.hpp"

#include <ferry/abi/lazy.hpp>

#include <cstdio>

using namespace ferry::runtime;

namespace ferry::abi {
namespace {

/// The message is in a plain array, so that it still works while a thread or the process is being torn down.
thread_local std::array<char, 4096> last_failure;

/// Runs `work` on Ferry's own stack. Returns null, or the message with which it failed.
const char* catching(const auto& work) noexcept {
  const InsideRuntime inside;
  const std::optional<runtime::Failure> failure = try_to([&] {
    refuse_if_forked();
    on_own_stack(work);
  });
  if (!failure) [[likely]]
    return nullptr;
  std::snprintf(last_failure.data(), last_failure.size(), "%s", failure->message.c_str());
  return last_failure.data();
}

Device& device_for(const Site& site, const DeviceId* id) {
  immortal<Programs>().of(*site.module); // The choice of a default device must know this file's images.
  return immortal<Registry>().get(id);
}

} // namespace

extern "C" {

void ferry_v1_add_module(Module* module) noexcept {
  catching([&] { immortal<Programs>().add(*module); });
}

void ferry_v1_remove_module(Module* module) noexcept {
  catching([&] { immortal<Programs>().remove(*module); });
}

void ferry_v1_track_blocks() noexcept {
  catching([] { track_blocks(); });
}

Failure ferry_v1_launch(const Site* site, const DeviceId* device, const Domain* domain, const void* root) noexcept {
  return catching([&] { launch(*site, device_for(*site, device), *domain, root, false); });
}

Failure ferry_v1_launch_lazily(const Site* site, const DeviceId* device, const Domain* domain,
                               const void* root) noexcept {
  const Failure failure = catching([&] {
    // A signal handler may have written to the host's copies, so the devices' copies cannot be trusted after one.
    if (LazyTransfers* lazy = prepare_for_handlers() ? LazyTransfers::if_pending() : nullptr)
      lazy->sync();
    launch(*site, device_for(*site, device), *domain, root, true);
  });
  if (failure != nullptr)
    ferry_v1_sync(); // A kernel that faulted may have left anything in its arrays, so none stays on the device.
  return failure;
}

Failure ferry_v1_wait() noexcept {
  return catching([] { immortal<Registry>().finish_all(); });
}

Failure ferry_v1_place_of(const Site* site, Place* place) noexcept {
  return catching([&] {
    const CallSite& call = immortal<Programs>().of(*site->module).manifest.sites[site->index];
    *place = {.file = call.file.c_str(), .line = call.line};
  });
}

Failure ferry_v1_stage(const Site* site, const DeviceId* device, const void* root, Staging** staging) noexcept {
  return catching([&] { *staging = stage(*site, device_for(*site, device), root); });
}

Failure ferry_v1_release(Staging* staging, bool leaves_faults) noexcept {
  return catching([&] { release(staging, leaves_faults); });
}

Failure ferry_v1_allocate(const DeviceId* device, Array* array, bool zeroed, Place place, Staging** staging) noexcept {
  return catching([&] { *staging = allocate_buffer(immortal<Registry>().get(device), *array, zeroed, place); });
}

Failure ferry_v1_lend(const DeviceId* device, const Array* array, Place place, Staging** staging) noexcept {
  return catching([&] { *staging = lend(immortal<Registry>().get(device), *array, place); });
}

Failure ferry_v1_copy(void* to, const void* from, std::size_t bytes, Place place) noexcept {
  return catching([&] { copy(HostRange::at(to, bytes), HostRange::at(from, bytes), place); });
}

Failure ferry_v1_edition(const void* data, std::size_t bytes, bool as_on_host, std::uint64_t* number) noexcept {
  return catching([&] { *number = edition(HostRange::at(data, bytes), as_on_host); });
}

Failure ferry_v1_check_scatter(const ScatterList* list, Place place) noexcept {
  return catching([&] { check_scatter(*list, place); });
}

Failure ferry_v1_allocate_pinned(std::size_t bytes, void** memory) noexcept {
  return catching([&] { *memory = allocate_pinned(immortal<Registry>().get(nullptr), bytes); });
}

void ferry_v1_free_pinned(void* memory, std::size_t bytes) noexcept {
  catching([&] { free_pinned(immortal<Registry>().get(nullptr), memory, bytes); });
}

Failure ferry_v1_begin_call(const Site* site, const DeviceId* device, Array* arrays, std::size_t count, void** stream,
                            Call** call) noexcept {
  return catching([&] { *call = begin_call(*site, device_for(*site, device), {arrays, count}, *stream); });
}

Failure ferry_v1_end_call(Call* call, bool unwinding) noexcept {
  return catching([&] { end_call(call, unwinding); });
}

Failure ferry_v1_begin_scope(const DeviceId* device, void* stream, Scope** scope) noexcept {
  return catching(
      [&] { *scope = begin_scope(immortal<Registry>().get(device), stream, immortal<Holdings>().has_lent_memory()); });
}

Failure ferry_v1_end_scope(Scope* scope) noexcept {
  return catching([&] { end_scope(scope, immortal<Holdings>().has_lent_memory()); });
}

Failure ferry_v1_list_devices(DeviceId* devices, std::size_t* count) noexcept {
  return catching([&] {
    const std::vector<DeviceId> usable = immortal<Registry>().usable();
    std::copy_n(usable.begin(), std::min(*count, usable.size()), devices);
    *count = usable.size();
  });
}

Failure ferry_v1_current_device(DeviceId* device) noexcept {
  return catching([&] { *device = immortal<Registry>().get(nullptr).id(); });
}

Failure ferry_v1_device_name(const DeviceId* device, const char** name) noexcept {
  return catching([&] { *name = immortal<Registry>().get(device).name().c_str(); });
}

void ferry_v1_counters(Counters* counters) noexcept {
  ferry_v1_fetch();
  *counters = runtime::counters();
}

void ferry_v1_die(Failure failure) noexcept { die(failure); }

} // extern "C"
} // namespace ferry::abi
