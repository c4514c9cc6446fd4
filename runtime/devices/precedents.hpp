// Remembers how a kernel's launches were settled, so that one with the same arrays and sizes skips that work.
#pragma once

#include "core/hash.hpp"
#include "devices/proofs.hpp"

#include <unordered_map>

namespace ferry::runtime {

/// Which memory of a leaf a launch uses.
struct LeafUse {
  HostRange host; ///< The whole array. For a raw pointer, `settle_parts` finds it.
  std::uint64_t count = 0;
  HostRange part; ///< What the call uses of the array. `settle_parts` narrows it, and sets the next two within it.
  HostRange read, written;
};

/// A launch that was accepted. It stands for each one with the same key, while its pointers' arrays stay as they were.
struct Precedent {
  std::vector<std::uint64_t> key;
  std::vector<LeafUse> leaves;
  std::vector<prover::Alias> aliases;
  Proof* proof = nullptr;
  std::uint64_t proof_number = 0; ///< If `proof` has another number by now, it is that of some other launch.
};

class Precedents {
public:
  Precedent* find(std::span<const std::uint64_t> key) {
    const auto found = known_.find(hash_of(key));
    return found != known_.end() && std::ranges::equal(found->second.key, key) &&
                   found->second.proof->number == found->second.proof_number
               ? &found->second
               : nullptr;
  }

  /// Returns a precedent for the caller to complete.
  Precedent& add(std::span<const std::uint64_t> key, Proof& proof) {
    if (constexpr std::size_t most = 1024; known_.size() == most)
      known_.clear();
    Precedent& added = known_[hash_of(key)];
    added.key.assign(key.begin(), key.end());
    added.proof = &proof;
    added.proof_number = proof.number;
    return added;
  }

private:
  std::unordered_map<std::uint64_t, Precedent> known_;
};

} // namespace ferry::runtime
