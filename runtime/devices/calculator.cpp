// Both calculators hold a float as a double. Rounding twice gives the same result, but for a fused multiply-add.

#include "devices/calculator.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace ferry::runtime {
namespace {

template <class Number> void calculate_as(const abi::Term& term, double*& top) {
  void* const address = reinterpret_cast<void*>(term.bits);
  const auto pop = [&] { return static_cast<Number>(*top--); };
  const Number last = term.op > abi::Arithmetic::load ? pop() : Number{};
  Number result = last;
  using enum abi::Arithmetic;
  switch (term.op) {
  case constant:
    *++top = std::bit_cast<double>(term.bits);
    return;
  case store:
    std::memcpy(address, &last, sizeof last);
    return;
  case load:
    std::memcpy(&result, address, sizeof result);
    break;
  case add:
    result = pop() + last;
    break;
  case subtract:
    result = pop() - last;
    break;
  case multiply:
    result = pop() * last;
    break;
  case divide:
    result = pop() / last;
    break;
  case multiply_add:
    result = pop();
    result = std::fma(pop(), result, last);
    break;
  case negate:
    result = -last;
    break;
  case absolute:
    result = std::abs(last);
    break;
  case square_root:
    result = std::sqrt(last);
    break;
  default:
    break;
  }
  *++top = result;
}

} // namespace

void calculate(std::span<const abi::Term> terms) {
  std::array<double, std::tuple_size_v<Calculation> + 1> stack{};
  double* top = stack.data();
  for (const abi::Term& term : terms)
    term.is_double ? calculate_as<double>(term, top) : calculate_as<float>(term, top);
}

} // namespace ferry::runtime
