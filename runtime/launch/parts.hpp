// Turns what the prover says of each leaf's offsets into ranges of the host's memory: the array that a raw pointer's
// accesses fall in, and the part of each array that the launch uses.
#pragma once

#include "launch/reach.hpp"

#include "prover/usage.hpp"

namespace ferry::runtime {

/// Returns the block, the variable or the handle's array that an address lies in, or else an empty range.
HostRange known_array_around(std::uintptr_t address);
/// The same for a pointer that stands just before its array, for subscripts that start at 1, or just past its end.
/// For characters in read-only memory, it returns the string literal that starts there.
HostRange known_array_beside(std::uintptr_t pointer, std::uint64_t alignment);

/// Gives each of the raw pointers its *own* array, which is the one that it points into. Returns false if some has
/// none.
bool assume_own_arrays(Reach& reach, std::span<const std::uint32_t> pointers);

/// Returns the array that `settle_parts` would give a raw pointer through which a kernel reads those addresses.
HostRange array_for_reading(const ReachedLeaf& pointer, HostRange wanted, const Reach& reach, LazyTransfers& lazy);

/// Gives each raw pointer an array without end, so that the prover says where the kernel would go if nothing checked.
void open_pointers(Reach& reach);

/// The addresses of a run of a leaf, as far as there are such addresses.
HostRange addresses_of(prover::Usage::Run run, const ReachedLeaf& reached);

struct Settled {
  bool is_clipped = false;           ///< Some pointer's accesses may leave its array.
  bool has_guesses = false;          ///< Some pointer leads into no known array.
  bool has_only_own_arrays = true;   ///< `ReachedLeaf::is_own` is true of each pointer that is followed.
  const ReachedLeaf* lost = nullptr; ///< Such a pointer, of which it is not known either what the launch reaches.
};

/// Finds the pointers' arrays, and sets each leaf's part. `usage` must come from a proof with the pointers open.
Settled settle_parts(Reach& reach, std::span<const prover::Usage> usage, LazyTransfers& lazy);

/// Sets each leaf's part within the array that it has.
void narrow_parts(Reach& reach, std::span<const prover::Usage> usage);

/// Has a `preload` take the whole of each known array that a raw pointer points into, unless that holds one of the
/// objects on the way to it.
void take_known_arrays(Reach& reach);

/// Whether the launch writes a leaf where it also uses another.
bool has_written_aliases(std::span<const ReachedLeaf> leaves);

} // namespace ferry::runtime
