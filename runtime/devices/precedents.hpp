// Remembers the proofs of a kernel's plainest launches by their argument blocks, which is the quickest way to find
// them.
#pragma once

#include "core/hash.hpp"
#include "devices/proofs.hpp"

namespace ferry::runtime {

/// A *precedent* is a launch in which no leaves overlapped, and each raw pointer led into the array that it was meant
/// for. Its proof holds for any such launch with the same key: the same domain, and the same inputs of the summary.
class Precedents {
public:
  Proof* find(std::span<const std::uint64_t> key) {
    const std::uint64_t hash = hash_of(key);
    for (const Precedent& known : choices_for(hash))
      if (known.hash == hash && known.proof != nullptr && known.proof->number == known.proof_number &&
          std::ranges::equal(known.key, key))
        return known.proof;
    return nullptr;
  }

  void add(std::span<const std::uint64_t> key, Proof& proof) {
    if (constexpr std::size_t most = 512; ++additions_ > all_.size() / 2 && all_.size() < most)
      all_.assign(2 * all_.size(), {});
    const std::uint64_t hash = hash_of(key);
    const std::span choices = choices_for(hash);
    std::ranges::rotate(choices, choices.end() - 1);
    choices.front().key.assign(key.begin(), key.end());
    choices.front().hash = hash;
    choices.front().proof = &proof;
    choices.front().proof_number = proof.number;
  }

private:
  struct Precedent {
    std::vector<std::uint64_t> key;
    std::uint64_t hash = 0;
    Proof* proof = nullptr;
    std::uint64_t proof_number = 0; ///< If `proof` has another number by now, it is that of some other launch.
  };

  static constexpr std::size_t choice_count = 4;
  std::span<Precedent> choices_for(std::uint64_t hash) {
    return std::span(all_).subspan(hash & (all_.size() - choice_count), choice_count);
  }

  std::vector<Precedent> all_ = std::vector<Precedent>(choice_count);
  std::size_t additions_ = 0;
};

} // namespace ferry::runtime
