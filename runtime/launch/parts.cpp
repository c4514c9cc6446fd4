#include "launch/parts.hpp"

#include "host/blocks.hpp"
#include "host/declared.hpp"
#include "host/pages.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {
namespace {

HostRange byte_at(std::uintptr_t address) { return {.begin = address, .end = address + 1}; }

/// Accesses that span more than this are bounded only by their subscript's type, so their ends mean nothing.
constexpr std::size_t longest_meant = std::size_t{1} << 31;

/// Whether the accesses in `wanted` can be meant for no other array than the one that their pointer lies in.
bool are_meant_for(HostRange own, HostRange wanted) {
  return own.contains(wanted) || (own.size() != 0 && wanted.size() >= longest_meant && wanted.overlaps(own));
}

/// Returns the known array that other accesses are most likely meant for, or else an empty range.
HostRange known_array_for(std::uintptr_t pointer, std::uint64_t alignment, HostRange own, HostRange wanted) {
  const HostRange at_first = known_array_around(wanted.begin);
  // On the CPU device a handle's array lies in a block of the heap, which the pointer is not meant for.
  auto& holdings = immortal<Holdings>();
  const bool is_around_own = at_first.contains(own) && holdings.exclusive_around(pointer).size() != 0 &&
                             holdings.exclusive_around(wanted.begin).size() == 0;
  if (at_first.contains(wanted) && !is_around_own)
    return at_first;
  if (own.size() != 0)
    return own;
  if (wanted.size() < longest_meant)
    return at_first.size() != 0 ? at_first : known_array_around(wanted.end - 1);
  return known_array_beside(pointer, alignment);
}

/// In memory that Ferry knows nothing of, the array is just what the accesses may reach. If that cannot be, it is a
/// container's elements or an object that the launch reaches in another way, and that the pointer lies in.
HostRange guessed_array_for(std::uintptr_t pointer, HostRange wanted, bool writes, const Reach& reach,
                            LazyTransfers& lazy) {
  if (lazy.holds(wanted, writes) || is_accessible(wanted, writes))
    return wanted;
  for (const ReachedLeaf& other : reach.leaves)
    if (other.leaf->extent != abi::none && other.host.contains(byte_at(pointer)))
      return other.host;
  for (const ReachedObject& object : reach.objects)
    if (object.exists && object.host.contains(byte_at(pointer)))
      return object.host;
  return {};
}

/// Returns false if the pointer leads to memory, but it is not known to how much.
bool find_array(ReachedLeaf& reached, HostRange wanted, bool writes, const Reach& reach, LazyTransfers& lazy) {
  const bool is_followed = reached.origin != 0 && wanted.size() != 0;
  reached.host = is_followed ? known_array_around(reached.origin) : HostRange();
  reached.is_own = is_followed && are_meant_for(reached.host, wanted);
  if (is_followed && !reached.is_own)
    reached.host = known_array_for(reached.origin, reached.leaf->alignment, reached.host, wanted);
  reached.is_guessed = is_followed && reached.host.size() == 0;
  if (reached.is_guessed)
    reached.host = guessed_array_for(reached.origin, wanted, writes, reach, lazy);
  reached.count = reached.host.size();
  if (reached.count == 0)
    reached.host = {.begin = reached.origin, .end = reached.origin};
  // A stale pointer has an empty array, as a null one does, so it does no harm unless the kernel follows it.
  return !reached.is_guessed || reached.count != 0 || !is_accessible(byte_at(reached.origin), false);
}

} // namespace

HostRange known_array_around(std::uintptr_t address) {
  HostRange array = immortal<Holdings>().exclusive_around(address);
  if (array.size() == 0)
    array = declared_around(address); // A fibre's stack lies in a block, so variables come first.
  return array.size() != 0 ? array : Blocks::around(address);
}

HostRange known_array_beside(std::uintptr_t pointer, std::uint64_t alignment) {
  if (alignment == 1 && is_accessible(byte_at(pointer), false) && !is_accessible(byte_at(pointer), true)) {
    HostRange literal = byte_at(pointer);
    while (*reinterpret_cast<const char*>(literal.end - 1) != 0 &&
           (literal.end % page_size != 0 || is_accessible(byte_at(literal.end), false)))
      ++literal.end;
    return literal;
  }
  for (const std::uintptr_t near : {pointer + 8, pointer + 16, pointer + 32, pointer - 1})
    if (const HostRange array = known_array_around(near); array.size() != 0)
      return array;
  return {};
}

bool assume_own_arrays(Reach& reach, std::span<const std::uint32_t> pointers) {
  const bool has_holdings = !immortal<Holdings>().is_empty();
  return std::ranges::all_of(pointers, [&](std::uint32_t leaf) {
    ReachedLeaf& reached = reach.leaves[leaf];
    if (reached.origin == 0)
      return true;
    reached.host = has_holdings ? HostRange() : Blocks::starting_at(reached.origin);
    if (reached.host.size() == 0)
      reached.host = known_array_around(reached.origin);
    reached.count = reached.host.size();
    return reached.count != 0;
  });
}

HostRange array_for_reading(const ReachedLeaf& pointer, HostRange wanted, const Reach& reach, LazyTransfers& lazy) {
  ReachedLeaf trial = pointer;
  find_array(trial, wanted, false, reach, lazy);
  return trial.host;
}

void open_pointers(Reach& reach) {
  for (ReachedLeaf& reached : reach.leaves)
    if (reached.leaf->is_pointer) {
      reached.count = max_array_bytes;
      reached.host = {.begin = reached.origin - (max_array_bytes / 2), .end = reached.origin + (max_array_bytes / 2)};
    }
}

HostRange addresses_of(prover::Usage::Run run, const ReachedLeaf& reached) {
  const auto at = [&](std::int64_t offset) {
    // No offset is farther than this, so a wild pointer's sum does not overflow either.
    constexpr std::uintptr_t highest = INT64_MAX - prover::Usage::Run::far;
    return static_cast<std::uintptr_t>(
        std::max<std::int64_t>(static_cast<std::int64_t>(std::min(reached.origin, highest)) + offset, 0));
  };
  return run.size() != 0 ? HostRange{.begin = at(run.begin), .end = at(run.end)} : HostRange();
}

Settled settle_parts(Reach& reach, std::span<const prover::Usage> usage, LazyTransfers& lazy) {
  Settled found;
  for (std::size_t k = 0; k < usage.size(); ++k)
    if (ReachedLeaf& reached = reach.leaves[k]; reached.leaf->is_pointer) {
      const prover::Usage::Run run = usage[k].read.hull(usage[k].written);
      const HostRange wanted = addresses_of(run, reached);
      if (!find_array(reached, wanted, usage[k].written.size() != 0, reach, lazy))
        found.lost = &reached;
      found.has_only_own_arrays &= reached.origin == 0 || run.size() == 0 || reached.is_own;
      found.has_guesses |= reached.is_guessed;
      found.is_clipped |=
          run.size() != 0 && (!reached.host.contains(wanted) || std::cmp_not_equal(wanted.size(), run.size()));
    }
  narrow_parts(reach, usage);
  return found;
}

void narrow_parts(Reach& reach, std::span<const prover::Usage> usage) {
  for (std::size_t k = 0; k < usage.size(); ++k) {
    ReachedLeaf& reached = reach.leaves[k];
    const auto begin = static_cast<std::int64_t>(reached.host.begin - reached.origin);
    const auto end = static_cast<std::int64_t>(reached.host.end - reached.origin);
    const auto clipped = [&](prover::Usage::Run run) {
      run = {.begin = std::max(run.begin, begin), .end = std::min(run.end, end)};
      return run.begin < run.end ? HostRange{.begin = reached.origin + run.begin, .end = reached.origin + run.end}
                                 : HostRange();
    };
    reached.read = clipped(usage[k].read);
    reached.written = clipped(usage[k].written);
    reached.part = clipped(usage[k].read.hull(usage[k].written));
  }
}

void take_known_arrays(Reach& reach) {
  for (ReachedLeaf& reached : reach.leaves) {
    const HostRange array = reached.leaf->is_pointer ? known_array_around(reached.origin) : HostRange();
    const auto lies_in_it = [&](const ReachedObject& object) { return object.exists && object.host.overlaps(array); };
    if (array.size() != 0 && std::ranges::none_of(reach.objects, lies_in_it) &&
        (!reached.leaf->written || is_accessible(byte_at(array.begin), true) ||
         immortal<Holdings>().exclusive_around(array.begin) == array))
      reached.host = reached.part = array;
  }
}

bool has_written_aliases(std::span<const ReachedLeaf> leaves) {
  for (const ReachedLeaf& writer : leaves)
    if (writer.written.size() != 0)
      for (const ReachedLeaf& other : leaves)
        if (&other != &writer && other.part.overlaps(writer.written))
          return true;
  return false;
}

} // namespace ferry::runtime
