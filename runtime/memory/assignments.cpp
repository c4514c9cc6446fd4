#include "memory/assignments.hpp"

#include "memory/holdings.hpp"

#include <cstring>

namespace ferry::runtime {
namespace {

abi::Term constant_from(const void* number, bool is_double) {
  double wide = 0;
  float narrow = 0;
  is_double ? std::memcpy(&wide, number, sizeof wide) : std::memcpy(&narrow, number, sizeof narrow);
  return {.op = abi::Arithmetic::constant,
          .is_double = is_double,
          .bits = std::bit_cast<std::uint64_t>(is_double ? wide : narrow)};
}

/// Returns false if the term cannot be added without a wait.
bool add_term(Scalar& value, const abi::Term& term, const Assignment& assignment, LazyTransfers& lazy) {
  if (term.op == abi::Arithmetic::operand)
    return value.append(constant_from(&assignment.operands[term.bits], term.is_double));
  if (term.op != abi::Arithmetic::load)
    return value.append(term);
  const HostRange source = assignment.source(term);
  if (const Scalar* promised = lazy.promises.find(source))
    return std::ranges::all_of(promised->terms(), [&](const abi::Term& part) { return value.append(part); });
  return lazy.can_read_at_once(source) && !immortal<Holdings>().overlaps(source) &&
         value.append(constant_from(source.data(), term.is_double));
}

} // namespace

bool put_off(const Assignment& assignment, LazyTransfers& lazy) {
  const auto lock = lazy.acquire();
  Promises& promises = lazy.promises;
  const HostRange target = assignment.target();
  if (std::ranges::none_of(assignment.terms, [&](const abi::Term& term) {
        return term.op == abi::Arithmetic::load && promises.overlaps(assignment.source(term));
      })) {
    promises.drop(target); // The caller's store need not wait for what it overwrites.
    return false;
  }
  Scalar value;
  Device& device = *promises.device();
  if (!std::ranges::all_of(assignment.terms,
                           [&](const abi::Term& term) { return add_term(value, term, assignment, lazy); }) ||
      (promises.overlaps(target) && promises.find(target) == nullptr) || promises.size() >= Promises::most ||
      !lazy.can_promise(device, target))
    return false;
  lazy.promise(device, target, std::move(value));
  return true;
}

} // namespace ferry::runtime
