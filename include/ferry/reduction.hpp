// Reductions, which combine a value from every index into one result.
//
// A kernel takes a reduction as a parameter, and the launch passes a variable. Each device thread updates a partial
// result of its own. At the end of the kernel, the partial results are combined with each other and with the variable's
// earlier value.
#pragma once

#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/passing.hpp>
#include <ferry/detail/reducers.hpp>
#include <ferry/detail/standard.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace ferry {

/// A reduction with an operation of the user's. `Operation` has `static T identity()` and `static T combine(T, T)`,
/// which must be associative and commutative.
template <class T, class Operation> class Reduction {
public:
  /// Lets the host call a kernel as a function, which then updates the variable directly.
  Reduction(T& accumulator) : accumulator_(&accumulator) {}

  void update(const T& value) const { *accumulator_ = Operation::combine(*accumulator_, value); }

private:
  T* accumulator_;
};

/// The result of `ArgMin` or `ArgMax`: a value, and the index at which it was found. A structured binding gets those
/// two.
///
/// This struct had no `is_found` in object files of format 1. The ABI tag changes its mangled name, so that passing it
/// to or from such a file is a link error.
template <class T> struct [[gnu::abi_tag("found")]] Indexed {
  T value;
  std::int64_t index = -1;
  /// A reduction sets this when it sets `index`. It is needed because a kernel may give -1 as a real index.
  bool is_found = false;

  template <std::size_t Position, class Self>
    requires std::is_same_v<std::remove_cvref_t<Self>, Indexed>
  friend constexpr auto&& get(Self&& self) {
    if constexpr (Position == 0)
      return std::forward<Self>(self).value;
    else
      return std::forward<Self>(self).index;
  }
};

namespace detail {

template <class T> inline constexpr bool fits_registers = sizeof(T) <= 128;

/// Points to what a reduction updates: a thread's partial result in a launch, or the caller's variable if the host
/// calls the kernel as a function.
template <class Total, class Partial> class Destination {
public:
  explicit Destination(Total& total) : place_(std::addressof(total)), is_partial_(false) {}
  explicit Destination(Partial& partial) : place_(std::addressof(partial)), is_partial_(true) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): most work returns nothing.
  decltype(auto) visit(const auto& work) const {
    return is_partial_ ? work(*static_cast<Partial*>(place_)) : work(*static_cast<Total*>(place_));
  }

private:
  void* place_;
  bool is_partial_;
};

template <class Total> class Destination<Total, Total> {
public:
  explicit Destination(Total& total) : place_(&total) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): most work returns nothing.
  decltype(auto) visit(const auto& work) const { return work(*place_); }

private:
  Total* place_;
};

/// Gives `Self` the operators of a sum. `Self::change(work)` must call `work` with what is to be updated, which is
/// either a `T&` or the `Terms<T>&` of a thread.
template <class Self, class T> class SumOperators {
public:
  void update(const T& value) const {
    self().change([&]<class Total>(Total& total) {
      if constexpr (std::is_same_v<Total, T>)
        add_to(total, value);
      else
        total += value;
    });
  }

  void operator+=(const T& value) const { update(value); }

  void operator-=(const T& value) const {
    if constexpr (Number<T> || !Subtractable<T>)
      update(static_cast<T>(-value));
    else
      self().change([&]<class Total>(Total& total) {
        if constexpr (std::is_same_v<Total, T>)
          subtract_from(total, value);
        else
          total -= value;
      });
  }

  void operator++() const
    requires requires(T& total) { ++total; }
  {
    self().change([](auto& total) { ++total; });
  }

  void operator--() const
    requires requires(T& total) { --total; }
  {
    self().change([](auto& total) { --total; });
  }

  void operator++(int) const { ++*this; }
  void operator--(int) const { --*this; }

private:
  friend Self;
  SumOperators() = default;

  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }
};

} // namespace detail

/// A reduction that adds values up, with `+=`, `-=`, `++` and `--`.
template <class T> class Sum : public detail::SumOperators<Sum<T>, T> {
  using Partial = detail::Add<T>::Partial;

public:
  /// Lets the host call a kernel as a function, which then updates the variable directly.
  Sum(T& total) : to_(total) {}
  explicit Sum(Partial& partial)
    requires(!detail::Number<T>)
      : to_(partial) {}

private:
  friend detail::SumOperators<Sum, T>;
  void change(const auto& work) const { to_.visit(work); }

  detail::Destination<T, Partial> to_;
};

/// A separate sum in each cell of a small array, used as `s[k] += v`.
template <class T, std::size_t Size> class Sum<std::array<T, Size>> {
  using Partial = detail::AddEach<T, Size>::Partial;
  using Destination = detail::Destination<std::array<T, Size>, Partial>;

public:
  class Cell : public detail::SumOperators<Cell, T> {
  public:
    Cell(Destination all, std::size_t number) : all_(all), number_(detail::checked_subscript(number, Size)) {}

    operator Sum<T>() const {
      return all_.visit([&](auto& cells) { return Sum<T>(cells.data()[number_]); });
    }

  private:
    friend detail::SumOperators<Cell, T>;

    void change(const auto& work) const {
      all_.visit([&](auto& cells) {
        // A GPU cannot subscript its registers, so `cells[number_]` would move the array to memory. Visiting every cell
        // and changing only the chosen one is faster than that.
        if constexpr (detail::Number<T> && detail::fits_registers<Partial>)
          if (detail::has_warps())
            return [&]<std::size_t... Position>(std::index_sequence<Position...>) {
              // A bit is cheaper to test than a 64-bit number. The optimiser would turn a shift back into that.
              const std::uint32_t bit = std::rotl(1U, static_cast<int>(number_));
              (change_if((bit >> (Position % 32) & 1) != 0 && number_ / 32 == Position / 32, std::get<Position>(cells),
                         work),
               ...);
            }(std::make_index_sequence<Size>{});
        work(cells.data()[number_]);
      });
    }

    static void change_if(bool is_meant, T& cell, const auto& work) {
      T changed = cell;
      work(changed);
      cell = is_meant ? T(changed) : T(cell);
    }

    Destination all_;
    std::size_t number_;
  };

  /// Lets the host call a kernel as a function, which then updates the variable directly.
  Sum(std::array<T, Size>& totals) : to_(totals) {}
  explicit Sum(Partial& partial)
    requires(!detail::Number<T>)
      : to_(partial) {}

  Cell operator[](std::size_t cell) const { return {to_, cell}; }

private:
  Destination to_;
};

/// Reductions that keep the least or the greatest value. They ignore NaN.
template <class T> using Min = Reduction<T, detail::Best<T, detail::IsLess>>;
template <class T> using Max = Reduction<T, detail::Best<T, detail::IsGreater>>;

/// The common implementation of `ArgMin` and `ArgMax`.
template <class T, class IsBetter> class ArgBest {
  using Reducer = detail::BestIndexed<T, IsBetter>;
  using Partial = Reducer::Partial;

public:
  /// Lets the host call a kernel as a function, which then updates the variable directly.
  ArgBest(Indexed<T>& best) : to_(best) {}
  explicit ArgBest(Partial& partial) : to_(partial) {}

  void update(const T& value, std::integral auto index) const {
    const Partial entry{value, static_cast<std::int64_t>(index)};
    to_.visit([&]<class Best>(Best& best) {
      if constexpr (std::is_same_v<Best, Partial>)
        best = Reducer::combine(best, entry);
      else
        Reducer::finish(best, entry);
    });
  }

private:
  detail::Destination<Indexed<T>, Partial> to_;
};

/// Reductions that keep the least or the greatest value together with its index. The launch passes an `Indexed<T>`.
template <class T> using ArgMin = ArgBest<T, detail::IsLess>;
template <class T> using ArgMax = ArgBest<T, detail::IsGreater>;

namespace detail {

/// Passes a reduction to a kernel (see passing.hpp). The kernel's parameter is a `Handle`, and the launch's argument is
/// a `Total&`.
template <class Handle, class Total, class Reducer> struct ReductionPassing : PlainPassing<Total&> {
  using State = Reducer::Partial;
  static constexpr std::size_t partial_words = Words<State>::count;

  static State start(const Total& target) { return Reducer::start(target); }
  static Handle hand_over(Total& /*target*/, State& state, auto /*rank*/) { return Handle(state); }
  static void contribute(const Total& /*target*/, const State& state, std::size_t first_word) {
    store_block_result<Reducer>(state, first_word);
  }
  static void conclude(Total& target, std::size_t first_word) { combine_block_results<Reducer>(target, first_word); }
};

/// Passes a sum of an array that is too large for registers. The threads combine their results one cell at a time.
template <class T, std::size_t Size> struct CellPassing : PlainPassing<std::array<T, Size>&> {
  using Total = std::array<T, Size>;
  using State = AddEach<T, Size>::Partial;
  static constexpr std::size_t cell_words = Words<typename Add<T>::Partial>::count;
  static constexpr std::size_t partial_words = Size * cell_words;

  static State start(const Total& target) {
    State cells;
    cells.fill(Add<T>::start(target[0]));
    return cells;
  }

  static Sum<Total> hand_over(Total& /*target*/, State& state, auto /*rank*/) { return Sum<Total>(state); }

  static void contribute(const Total& /*target*/, const State& state, std::size_t first_word) {
    for (std::size_t k = 0; k < Size; ++k)
      store_block_result<Add<T>>(state[k], first_word + (k * cell_words));
  }

  static void conclude(Total& target, std::size_t first_word) {
    for (std::size_t k = 0; k < Size; ++k)
      combine_block_results<Add<T>>(target[k], first_word + (k * cell_words));
  }
};

template <class Parameter, class T, class Operation>
struct Passing<Parameter, Reduction<T, Operation>>
    : ReductionPassing<Reduction<T, Operation>, T, FromIdentity<T, Operation>> {};

template <class Parameter, class T, class IsBetter>
struct Passing<Parameter, Reduction<T, Best<T, IsBetter>>>
    : ReductionPassing<Reduction<T, Best<T, IsBetter>>, T, Best<T, IsBetter>> {};

template <class Parameter, class T, class IsBetter>
struct Passing<Parameter, ArgBest<T, IsBetter>>
    : ReductionPassing<ArgBest<T, IsBetter>, Indexed<T>, BestIndexed<T, IsBetter>> {};

template <class Parameter, class T> struct Passing<Parameter, Sum<T>> : ReductionPassing<Sum<T>, T, Add<T>> {};

template <class Parameter, class T, std::size_t Size>
struct Passing<Parameter, Sum<std::array<T, Size>>>
    : std::conditional_t<fits_registers<typename AddEach<T, Size>::Partial>,
                         ReductionPassing<Sum<std::array<T, Size>>, std::array<T, Size>, AddEach<T, Size>>,
                         CellPassing<T, Size>> {};

} // namespace detail
} // namespace ferry

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard asks for these.
template <class T> struct std::tuple_size<ferry::Indexed<T>> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Position, class T>
struct std::tuple_element<Position, ferry::Indexed<T>> : std::conditional<Position == 0, T, std::int64_t> {};
// NOLINTEND(bugprone-std-namespace-modification)
