#include "memory/handles.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "devices/stream_scope.hpp"
#include "launch/parts.hpp"
#include "launch/reach.hpp"
#include "levels/staged_rows.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

struct ferry::abi::Staging {
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  explicit Staging(runtime::Device& owner) : device(owner) {}

  /// Needs the device's lock.
  ~Staging() {
    for (runtime::HeldArray* held : arrays) {
      if (!held->is_filled)
        device.copies().await_uploads();
      runtime::immortal<runtime::Holdings>().drop(*held);
    }
  }

  runtime::Device& device;
  std::vector<runtime::HeldArray*> arrays;
  bool has_levels = false;
};

namespace ferry::runtime {
namespace {

/// Labels for calls that the plugin has no record of. There are only as many as the source has such lines.
class Labels {
public:
  Label at(abi::Place place, const char* name) {
    static const abi::Name& first_argument = *new abi::Name{.argument = 0};
    const std::scoped_lock lock(mutex_);
    auto known = sites_.find(std::tuple(place.line, std::string_view(place.file), name));
    if (known == sites_.end())
      known = sites_
                  .try_emplace({place.line, place.file, name},
                               abi::CallSite{.file = place.file, .line = place.line, .arguments = {name}})
                  .first;
    return {.name = &first_argument, .site = &known->second};
  }

private:
  std::mutex mutex_;
  std::map<std::tuple<std::uint32_t, std::string, const char*>, abi::CallSite, std::less<>> sites_;
};

/// Makes the handle for memory that has no host copy.
abi::Staging* hold_alone(Device& device, Mirror memory, HeldArray::Kind kind) {
  auto staging = std::make_unique<abi::Staging>(device);
  staging->arrays.push_back(&immortal<Holdings>().hold(std::move(memory), kind));
  return staging.release();
}

/// Returns null if the range belongs to a raw pointer and cannot be staged: many objects may point to what one handle
/// holds.
HeldArray* hold_range(abi::Staging& staging, const LeafGroup& group, const abi::CallSite& call) {
  const abi::Leaf& leaf = *group.first;
  const bool is_pointed_to = leaf.is_pointer || (leaf.is_level() && leaf.level.rows != abi::Rows::containers);
  if (is_pointed_to)
    immortal<Holdings>().expect_blocks();
  try {
    const Demand demand{.host = group.host, .writes = group.written, .label = {.name = &leaf.name, .site = &call}};
    return staging.arrays.emplace_back(
        &immortal<Holdings>().hold(staging.device, demand, group.alignment, leaf.tail_padding));
  } catch (const Failure& failure) {
    if (!is_pointed_to || failure.lacks_memory)
      throw;
    return nullptr;
  }
}

void hold_rows(abi::Staging& staging, const StagedRows& rows, const abi::CallSite& call) {
  const abi::Leaf& leaf = *rows.leaf;
  staging.has_levels = true;
  immortal<Holdings>().expect_blocks(); // The runtime may have to read an object in a row.
  if (rows.atlas.live_bytes() != 0)
    staging.arrays.push_back(&immortal<Holdings>().hold(staging.device, rows.atlas, leaf.written, leaf.alignment,
                                                        {.name = &leaf.name, .site = &call}));
  const HeldArray* latest = nullptr;
  for (const HostRange row : rows.shared)
    if (latest == nullptr || !latest->mirror.contains(row))
      latest = hold_range(staging, {.host = row, .first = &leaf, .alignment = leaf.alignment, .written = leaf.written},
                          call);
}

InStreamOrder order_for_copy(Device& device, Label label) {
  return {device, InStreamOrder::Needs::host, [&] {
            return text(label.site->line != 0 ? location(*label.site) + ": " : "", "'", label.spell(),
                        "' must be copied between the host and the device");
          }};
}

void copy_in(HeldArray& destination, HostRange to, HostRange from, Label label) {
  Device& device = destination.mirror.device();
  const auto lock = device.acquire();
  const InStreamOrder order = order_for_copy(device, label);
  immortal<Holdings>().prepare(destination);
  immortal<Holdings>().mark_written(destination, true);
  device.copies().upload(destination.mirror.translate(to.begin), from, label);
}

void copy_out(HeldArray& source, HostRange to, HostRange from, Label label) {
  Device& device = source.mirror.device();
  const auto lock = device.acquire();
  const InStreamOrder order = order_for_copy(device, label);
  immortal<Holdings>().prepare(source);
  device.faults().depend_on(HostRange::at(source.mirror.translate(from.begin), to.size()));
  if (device.faults().may_fault())
    device.queue().wait();
  device.faults().collect();
  device.copies().download(to, source.mirror.translate(from.begin), label);
  device.faults().collect_from_detours();
}

} // namespace

abi::Staging* stage(const abi::Site& site, Device& device, const void* root) {
  const abi::Manifest& manifest = immortal<Programs>().of(*site.module).manifest;
  const abi::CallSite& call = manifest.sites[site.index];
  LazyTransfers& lazy = LazyTransfers::of_this_thread();
  const abi::Plan& plan = manifest.stagings[call.plan];
  Reach reach(plan, call, *site.module, root, lazy, std::pmr::new_delete_resource());
  take_known_arrays(reach);
  const std::pmr::vector<LeafGroup> groups = group_leaves(reach.leaves);
  const std::vector<StagedRows> levels = find_staged_rows(plan, *site.module, reach, groups, lazy);
  for (const LeafGroup& group : groups)
    lazy.evict(group.host);
  for (const StagedRows& rows : levels)
    if (rows.atlas.live_bytes() != 0)
      lazy.evict(rows.atlas.hull());

  return with_room([&] {
    const auto lock = device.acquire();
    auto staging = std::make_unique<abi::Staging>(device);
    for (const LeafGroup& group : groups)
      hold_range(*staging, group, call);
    for (const StagedRows& rows : levels)
      hold_rows(*staging, rows, call);
    for (HeldArray* held : staging->arrays)
      if (held->holders == 1) {
        held->start_filling();
        immortal<Holdings>().take_from_host(*held); // The copy is under way meanwhile.
      }
    return staging.release();
  });
}

abi::Staging* allocate_buffer(Device& device, abi::Array& array, bool zeroed, abi::Place place) {
  if (array.bytes == 0)
    return nullptr;
  const Label label = immortal<Labels>().at(place, "Buffer");
  return with_room([&] {
    const auto lock = device.acquire();
    InStreamOrder order(device, InStreamOrder::Needs::device_memory);
    order.divert();
    Allocation memory = allocate_for(device, label, array.bytes, array.alignment);
    if (zeroed)
      device.queue().zero(memory.data(), array.bytes);
    array.data = memory.data();
    return hold_alone(device, Mirror(device, HostRange::at(array.data, array.bytes), std::move(memory), label),
                      HeldArray::Kind::buffer);
  });
}

abi::Staging* lend(Device& device, const abi::Array& array, abi::Place place) {
  if (array.bytes == 0)
    return nullptr;
  const Label label = immortal<Labels>().at(place, "lent memory");
  if (array.data == nullptr)
    fail(location(*label.site), ": a null pointer cannot be lent");
  const HostRange range = HostRange::at(array.data, array.bytes);
  LazyTransfers::of_this_thread().evict(range); // On a CPU device it is the host's memory.
  const auto lock = device.acquire();
  device.faults().collect_from_detours();
  if (scope_for(device) == nullptr)
    device.queue().drain().finish_foreign_work();
  device.backend().adopt(array.data, array.bytes);
  return hold_alone(device, Mirror(device, range, Allocation(), label),
                    array.written ? HeldArray::Kind::lent : HeldArray::Kind::lent_read_only);
}

void release(abi::Staging* staging, bool leaves_faults) {
  Device& device = staging->device;
  if (staging->has_levels)
    LazyTransfers::of_this_thread().drop_parked_tables();
  const auto lock = device.acquire();
  // The program's stream may still use a `Buffer`. And it already comes after all that has used lent memory.
  const bool is_in_scope = scope_for(device) != nullptr;
  std::optional<InStreamOrder> order;
  const std::unique_ptr<abi::Staging> owner(staging);
  if (is_in_scope && !staging->arrays.empty() && staging->arrays.front()->kind == HeldArray::Kind::buffer)
    order.emplace(device, InStreamOrder::Needs::device_memory).divert();
  bool hands_back = false;
  for (HeldArray* held : staging->arrays) {
    if (held->holders > 1)
      continue;
    if (held->has_host_copy() && !held->has_ended)
      immortal<Holdings>().end(*held, false);
    else if ((held->is_lent() ? !is_in_scope : held->has_host_copy() && device.faults().may_fault()) && !is_exiting())
      device.queue().wait();                 // The owner of lent memory may free it next.
    if (held->kind == HeldArray::Kind::lent) // A launch may have written it through another handle.
      device.faults().depend_on(held->mirror.host());
    hands_back |= held->kind == HeldArray::Kind::lent || (held->was_written && held->has_host_copy());
  }
  if (hands_back && !leaves_faults)
    device.faults().collect();
  for (HeldArray* held : staging->arrays)
    held->report_stray_write();
}

std::uint64_t edition(HostRange range, bool as_on_host) {
  const std::optional<std::uint64_t> held = immortal<Holdings>().edition(range, as_on_host);
  return held ? *held : LazyTransfers::of_this_thread().edition(range, as_on_host);
}

void copy(HostRange to, HostRange from, abi::Place place) {
  if (to.size() == 0)
    return;
  const Label label = immortal<Labels>().at(place, "copy");
  if (to.overlaps(from))
    fail(location(*label.site), ": the two sides of a copy overlap");
  std::array<std::optional<HeldArray>, 2> stand_ins;
  HeldArray* destination =
      immortal<Holdings>().find_anywhere({.host = to, .writes = true, .label = label}, stand_ins[0]);
  HeldArray* source = immortal<Holdings>().find_anywhere({.host = from, .writes = false, .label = label}, stand_ins[1]);
  const auto named_after = [&](const HeldArray& held) {
    return held.has_host_copy()
               ? label
               : immortal<Labels>().at(place, held.kind == HeldArray::Kind::buffer ? "Buffer" : "lent memory");
  };
  if (source == nullptr)
    LazyTransfers::of_this_thread().touch(from, abi::Touch::read);
  if (destination == nullptr) {
    LazyTransfers::of_this_thread().touch_exactly(to,
                                                  abi::Touch::write); // This is no discard, since the copy may fail.
    immortal<Holdings>().serve(to, abi::Touch::write);
  }

  if (source == nullptr && destination == nullptr) {
    std::memcpy(to.data(), from.data(), to.size());
  } else if (source == nullptr) {
    copy_in(*destination, to, from, named_after(*destination));
  } else if (destination == nullptr) {
    copy_out(*source, to, from, named_after(*source));
  } else if (Device& device = source->mirror.device(); &device == &destination->mirror.device()) {
    const auto lock = device.acquire();
    const bool are_lent = source->is_lent() && destination->is_lent();
    InStreamOrder order(device, are_lent ? InStreamOrder::Needs::lent_memory : InStreamOrder::Needs::device_memory);
    immortal<Holdings>().prepare(*source);
    immortal<Holdings>().prepare(*destination);
    immortal<Holdings>().mark_written(*destination, true);
    order.divert();
    device.copies().copy(destination->mirror.translate(to.begin), source->mirror.translate(from.begin), to.size());
  } else {
    std::vector<std::byte> between(std::min<std::size_t>(to.size(), 32 << 20));
    for (std::size_t done = 0; done < to.size(); done += between.size()) {
      const HostRange piece = HostRange::at(between.data(), std::min(between.size(), to.size() - done));
      copy_out(*source, piece, {.begin = from.begin + done, .end = from.end}, named_after(*source));
      copy_in(*destination, {.begin = to.begin + done, .end = to.end}, piece, named_after(*destination));
    }
  }
}

const void* for_reading(HostRange range, abi::Place place, std::vector<std::byte>& fetched) {
  const Demand demand{.host = range, .writes = false, .label = immortal<Labels>().at(place, "copy")};
  if (std::optional<HeldArray> stand_in; immortal<Holdings>().find_anywhere(demand, stand_in) == nullptr) {
    LazyTransfers::of_this_thread().touch(range, abi::Touch::read);
    return range.data();
  }
  fetched.resize(range.size());
  copy(HostRange::at(fetched.data(), range.size()), range, place);
  return fetched.data();
}

} // namespace ferry::runtime
