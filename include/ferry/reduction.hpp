// Reductions. A kernel takes one of these as a parameter; the argument is a `T&`, whose value is combined in.
#pragma once

#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/passing.hpp>
#include <ferry/detail/standard.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace ferry {

/// `Operation` has `static T identity()` and `static T combine(T, T)`, which is associative and commutative.
template <class T, class Operation> class Reduction {
public:
  /// For calling a kernel on the host.
  Reduction(T& accumulator) : accumulator_(&accumulator) {}

  void update(const T& value) const { *accumulator_ = Operation::combine(*accumulator_, value); }

protected:
  T* accumulator_;
};

/// A value, and where it was found.
template <class T> struct Indexed {
  T value;
  std::int64_t index = -1;
};

namespace detail {

template <class T> struct Add {
  static T identity() {
    if constexpr (requires { T::Zero(); })
      return T::Zero(); // Eigen's default constructor leaves its numbers unset.
    else
      return T{};
  }
  static T combine(const T& a, const T& b) { return static_cast<T>(a + b); }
};

template <class T, std::size_t Size> struct AddEach {
  using All = std::array<T, Size>;
  static All identity() {
    return each([](std::size_t) { return Add<T>::identity(); });
  }
  static All combine(const All& a, const All& b) {
    return each([&](std::size_t k) { return Add<T>::combine(a[k], b[k]); });
  }
  static All each(const auto& cell) {
    return [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      return All{cell(Position)...};
    }(std::make_index_sequence<Size>{});
  }
};

template <class T> inline constexpr bool fits_registers = sizeof(T) <= 128;

/// Keeps the value that comes first in `Order`. A NaN never does.
template <class T, class Order> struct First {
  static T identity() {
    constexpr bool wants_least = std::is_same_v<Order, std::less<>>;
    if constexpr (std::numeric_limits<T>::is_specialized && !std::is_floating_point_v<T>)
      return wants_least ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
    else // Infinity, spelled so that a host with -ffast-math does not warn of it.
      return static_cast<T>(std::bit_cast<float>(wants_least ? 0x7f800000U : 0xff800000U));
  }
  static T combine(const T& a, const T& b) { return Order()(b, a) ? b : a; }
};

/// Among equal values the lowest index wins, and any index beats none (-1).
template <class T, class Order> struct FirstIndexed {
  static Indexed<T> identity() { return {First<T, Order>::identity()}; }
  static Indexed<T> combine(const Indexed<T>& a, const Indexed<T>& b) {
    const bool is_earlier = b.index != -1 && (a.index == -1 || b.index < a.index);
    return Order()(b.value, a.value) || (b.value == a.value && is_earlier) ? b : a;
  }
};

} // namespace detail

template <class T> class Sum : public Reduction<T, detail::Add<T>> {
public:
  using Reduction<T, detail::Add<T>>::Reduction;

  void operator+=(const T& value) const { this->update(value); }
  void operator-=(const T& value) const { this->update(-value); }
};

/// A sum into each cell of a small array: `s[k] += v`.
template <class T, std::size_t Size> class Sum<std::array<T, Size>> {
public:
  class Cell {
  public:
    Cell(std::array<T, Size>& all, std::size_t number) : all_(&all), number_(detail::checked_subscript(number, Size)) {}

    void update(const T& value) const {
      // A GPU cannot index its registers, and adds to each in turn sooner than it reaches memory.
      if constexpr (detail::fits_registers<std::array<T, Size>>)
        if (detail::has_warps())
          return [&]<std::size_t... Position>(std::index_sequence<Position...>) {
            (add_if(number_ == Position, std::get<Position>(*all_), value), ...);
          }(std::make_index_sequence<Size>{});
      Sum<T>(*this).update(value);
    }
    void operator+=(const T& value) const { update(value); }
    void operator-=(const T& value) const { update(-value); }
    operator Sum<T>() const { return all_->data()[number_]; }

  private:
    static void add_if(bool is_meant, T& cell, const T& value) {
      const T sum = detail::Add<T>::combine(cell, value);
      cell = is_meant ? T(sum) : T(cell);
    }

    std::array<T, Size>* all_;
    std::size_t number_;
  };

  Sum(std::array<T, Size>& accumulators) : accumulators_(&accumulators) {}

  Cell operator[](std::size_t cell) const { return {*accumulators_, cell}; }

private:
  std::array<T, Size>* accumulators_;
};

template <class T> using Min = Reduction<T, detail::First<T, std::less<>>>;
template <class T> using Max = Reduction<T, detail::First<T, std::greater<>>>;

template <class T, class Order> class ArgFirst : public Reduction<Indexed<T>, detail::FirstIndexed<T, Order>> {
  using Base = Reduction<Indexed<T>, detail::FirstIndexed<T, Order>>;

public:
  using Base::Base;
  void update(const T& value, std::integral auto index) const {
    Base::update({value, static_cast<std::int64_t>(index)});
  }
};

/// The argument is an `Indexed<T>`.
template <class T> using ArgMin = ArgFirst<T, std::less<>>;
template <class T> using ArgMax = ArgFirst<T, std::greater<>>;

namespace detail {

/// `Total` is a `Cell`, or an array of that many.
template <class Handle, class Total, class Cell, class Operation, std::size_t Cells = 1>
struct ReductionPassing : PlainPassing<Total&> {
  static constexpr std::size_t partial_words = Cells * Words<Cell>::count;

  static auto& cell(auto& total, std::size_t k) {
    if constexpr (std::is_same_v<Total, Cell>)
      return total;
    else
      return total[k];
  }

  static Total identity() {
    if constexpr (std::is_same_v<Total, Cell>) {
      return Operation::identity();
    } else {
      Total all;
      all.fill(Operation::identity());
      return all;
    }
  }

  struct State {
    Total total = identity();
  };

  static Handle hand_over(Total& /*target*/, State& state, auto /*rank*/) { return state.total; }

  static void contribute(const State& state, std::size_t first_word) {
    for (std::size_t k = 0; k < Cells; ++k)
      store_block_result<Operation>(cell(state.total, k), first_word + (k * Words<Cell>::count));
  }

  static void conclude(Total& target, std::size_t first_word) {
    for (std::size_t k = 0; k < Cells; ++k)
      combine_block_results<Operation>(cell(target, k), first_word + (k * Words<Cell>::count));
  }
};

template <class Parameter, class T, class Operation>
struct Passing<Parameter, Reduction<T, Operation>> : ReductionPassing<Reduction<T, Operation>, T, T, Operation> {};

template <class Parameter, class T> struct Passing<Parameter, Sum<T>> : ReductionPassing<Sum<T>, T, T, Add<T>> {};

/// A small array goes between threads as one value, and a large one cell by cell.
template <class Parameter, class T, std::size_t Size>
struct Passing<Parameter, Sum<std::array<T, Size>>>
    : std::conditional_t<
          fits_registers<std::array<T, Size>>,
          ReductionPassing<Sum<std::array<T, Size>>, std::array<T, Size>, std::array<T, Size>, AddEach<T, Size>>,
          ReductionPassing<Sum<std::array<T, Size>>, std::array<T, Size>, T, Add<T>, Size>> {};

template <class Parameter, class T, class Order>
struct Passing<Parameter, ArgFirst<T, Order>>
    : ReductionPassing<ArgFirst<T, Order>, Indexed<T>, Indexed<T>, FirstIndexed<T, Order>> {};

} // namespace detail
} // namespace ferry
