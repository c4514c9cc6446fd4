// The runtime's half of the host's arithmetic on promised variables (see `ferry_v1_assign`).
#pragma once

#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {

struct Assignment {
  std::span<const abi::Term> terms;
  void* to;
  std::array<std::uint64_t, abi::most_operands> operands;

  [[nodiscard]] HostRange target() const { return HostRange::at(to, terms.back().size()); }
  [[nodiscard]] HostRange source(const abi::Term& load) const {
    return {.begin = operands[load.bits], .end = operands[load.bits] + load.size()};
  }
  /// It needs no lock, and is quick. If it is false, `put_off` would do nothing.
  [[nodiscard]] bool may_involve(const Promises& promises) const {
    return promises.may_overlap(target()) || std::ranges::any_of(terms, [&](const abi::Term& term) {
             return term.op == abi::Arithmetic::load && promises.may_overlap(source(term));
           });
  }
};

/// Makes the target a promise if a source is one. Returns false if the caller must do the assignment itself.
bool put_off(const Assignment& assignment, LazyTransfers& lazy);

} // namespace ferry::runtime
