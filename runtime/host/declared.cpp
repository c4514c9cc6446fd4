#include "host/declared.hpp"

#include "core/failure.hpp"
#include "host/malloc_resource.hpp"

#include <array>
#include <atomic>
#include <mutex>

namespace ferry::runtime {
namespace {

struct Globals {
  std::mutex mutex;
  MallocResource memory;
  std::pmr::map<std::uintptr_t, std::uintptr_t> begins{&memory}; ///< By their ends.
  /// Most addresses lie far from every global, and need no lock to tell so. A bit stands for many parts of a MiB.
  std::array<std::atomic<bool>, 1024> is_near{};

  std::atomic<bool>& near(std::uintptr_t address) { return is_near[(address >> 20) % is_near.size()]; }
};

struct Locals {
  std::array<HostRange, 64> live;
  std::size_t count = 0;
};
constinit thread_local Locals own_locals;

} // namespace

void add_globals(std::span<const abi::Extent> globals) {
  auto& all = immortal<Globals>();
  const std::scoped_lock lock(all.mutex);
  for (const abi::Extent& global : globals) {
    const HostRange range = HostRange::at(global.data, global.count);
    all.begins[range.end] = range.begin;
    for (std::uintptr_t at = range.begin; at < range.end; at += 1U << 20)
      all.near(at) = true;
    all.near(range.end) = true;
  }
}

void remove_globals(std::span<const abi::Extent> globals) {
  auto& all = immortal<Globals>();
  const std::scoped_lock lock(all.mutex);
  for (const abi::Extent& global : globals)
    all.begins.erase(HostRange::at(global.data, global.count).end);
}

void begin_local(HostRange local) {
  end_local(local.begin); // A variable's life may begin again without having ended.
  Locals& locals = own_locals;
  if (locals.count < locals.live.size())
    locals.live[locals.count++] = local;
}

void end_local(std::uintptr_t start) {
  Locals& locals = own_locals;
  for (std::size_t k = locals.count; k-- > 0;)
    if (locals.live[k].begin == start) {
      locals.live[k] = locals.live[--locals.count];
      return;
    }
}

void forget_locals() { own_locals.count = 0; }

HostRange declared_around(std::uintptr_t address) {
  for (const HostRange local : std::span(own_locals.live).first(own_locals.count))
    if (local.begin <= address && address < local.end)
      return local;
  auto& all = immortal<Globals>();
  if (!all.near(address).load(std::memory_order_relaxed))
    return {};
  const std::scoped_lock lock(all.mutex);
  const auto found = all.begins.upper_bound(address);
  return found != all.begins.end() && found->second <= address ? HostRange{.begin = found->second, .end = found->first}
                                                               : HostRange();
}

} // namespace ferry::runtime
