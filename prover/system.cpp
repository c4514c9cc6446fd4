#include "prover/system.hpp"

#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace ferry::prover {
namespace {

/// The least 64-bit number does not count as fitting, since it cannot be negated.
bool fits_coefficient(Wide x) { return magnitude(x) <= INT64_MAX; }

/// It is linear, so opposite rows have opposite fingerprints.
std::uint64_t fingerprint_of(std::span<const std::int64_t> coefficients) {
  std::uint64_t sum = 0;
  for (const std::int64_t coefficient : coefficients)
    sum = (sum * 0x9e37'79b9'7f4a'7c15) + static_cast<std::uint64_t>(coefficient);
  return sum;
}

using Cost = std::tuple<std::int64_t, std::int64_t, std::size_t>;

} // namespace

// A row that would overflow is dropped. That is safe, since it only adds solutions.
class System::Eliminator {
public:
  explicit Eliminator(const System& system, std::int64_t* effort_left = nullptr)
      : columns_(system.variables_.size()), effort_left_(effort_left) {
    rows_.reserve(2 * system.rows_.size());
    for (const Row& row : system.rows_)
      add(row);
  }

  /// Eliminates every column but `kept`. Returns false if that shows a contradiction.
  bool run(std::size_t kept) {
    for (std::optional<std::size_t> column = choose(kept); column && !contradiction_; column = choose(kept))
      eliminate(*column);
    return !contradiction_;
  }

  /// Does what `run` does, but puts off each elimination that could add integer solutions. It first solves the
  /// equations, then tries each value of a row that has few, and then makes the coefficients small.
  bool search() {
    while (!contradiction_) {
      const std::optional<Slab> slab = thinnest_slab(rows_);
      if (slab && slab->width == 0) {
        solve(slab->row);
        continue;
      }
      const std::optional<std::size_t> column = choose(max_columns);
      if (!column)
        return true;
      const bool is_exact = std::get<0>(cost_of(*column)) == 1;
      if (!is_exact && slab && slab->width < max_width)
        return search_slab(*slab);
      if (is_exact || !shorten_columns())
        eliminate(*column);
    }
    return false;
  }

  [[nodiscard]] Interval range_of(std::size_t column) const {
    Interval range;
    for (const Row& row : rows_) // Each has been divided down to ±1.
      if (row.coefficients[column] > 0)
        range.low = -row.constant;
      else
        range.high = row.constant;
    return range;
  }

private:
  static constexpr std::size_t max_rows = 300;
  static constexpr int max_width = 12;

  /// Two opposite rows, which together say `0 ≤ row ≤ width`.
  struct Slab {
    Row row;
    Wide width;
  };

  [[nodiscard]] bool are_opposite(const Row& one, const Row& other) const {
    return one.fingerprint == -other.fingerprint &&
           std::equal(one.coefficients.data(), one.coefficients.data() + columns_, other.coefficients.data(),
                      [](auto a, auto b) { return a == -b; });
  }

  [[nodiscard]] std::optional<Slab> thinnest_slab(std::span<const Row> rows) const {
    std::optional<Slab> thinnest;
    for (auto one = rows.begin(); one != rows.end(); ++one)
      for (auto other = rows.begin(); other != one; ++other)
        if (const Wide width = one->constant + other->constant;
            (!thinnest || width < thinnest->width) && are_opposite(*one, *other))
          thinnest = {.row = *one, .width = width};
    return thinnest;
  }

  [[nodiscard]] bool search_slab(Slab slab) const {
    for (Wide value = 0; value <= slab.width; ++value, --slab.row.constant) {
      Eliminator fixed = *this;
      fixed.solve(slab.row);
      if (fixed.search())
        return true;
    }
    return false;
  }

  /// Removes a column by `equation = 0`. Euclid's algorithm first changes the variables until only one is in it.
  void solve(Row equation) {
    const auto used = std::span(equation.coefficients).first(columns_);
    const auto weight = [](std::int64_t x) { return x == 0 ? infinite : magnitude(x); };
    std::size_t pivot = 0;
    do {
      pivot = static_cast<std::size_t>(std::ranges::min_element(used, {}, weight) - used.begin());
      for (std::size_t column = 0; column < columns_; ++column)
        if (const std::int64_t times = used[column] / used[pivot]; column != pivot && times != 0) {
          used[column] -= times * used[pivot];
          subtract_column(column, pivot, times);
        }
    } while (magnitude(used[pivot]) != 1); // A row's coefficients have no common divisor.

    const Wide value = -equation.constant * used[pivot];
    for (Row row : std::exchange(rows_, {})) {
      Wide part = 0;
      if (!__builtin_mul_overflow(value, std::exchange(row.coefficients[pivot], 0), &part) &&
          !__builtin_add_overflow(row.constant, part, &row.constant) && is_finite(row.constant))
        add(row);
    }
  }

  /// Changes the variables so that the coefficients shrink: `(n + 1) i + n k` is `i + n j`. Returns whether any did.
  bool shorten_columns() {
    const auto product = [&](std::size_t one, std::size_t other) {
      *effort_left_ -= std::ssize(rows_);
      double sum = 0;
      for (const Row& row : rows_)
        sum += static_cast<double>(row.coefficients[one]) * static_cast<double>(row.coefficients[other]);
      return sum;
    };
    bool has_shrunk = false;
    for (std::size_t column = 0; column < columns_ && *effort_left_ >= 0; ++column) {
      const double length = product(column, column);
      for (std::size_t from = 0; from < columns_ && length > 0; ++from)
        if (const double times = product(from, column) / length;
            from != column && std::abs(times) > 0.51 && std::abs(times) < 0x1p62) {
          subtract_column(from, column, std::llround(times));
          has_shrunk = true;
        }
    }
    return has_shrunk;
  }

  void subtract_column(std::size_t changed, std::size_t source, std::int64_t times) {
    ranges_[source] = {}; // The column now stands for another variable.
    const auto result = [&](const Row& row) {
      return row.coefficients[changed] - (Wide{times} * row.coefficients[source]);
    };
    std::erase_if(rows_, [&](const Row& row) { return !fits_coefficient(result(row)); });
    for (Row& row : rows_) {
      row.coefficients[changed] = static_cast<std::int64_t>(result(row));
      row.fingerprint = fingerprint_of(std::span(row.coefficients).first(columns_));
    }
  }

  /// Returns false unless the row has just one variable. Its coefficient must have been divided down to ±1.
  bool narrow_range(const Row& row) {
    const auto used = std::span(row.coefficients).first(columns_);
    if (std::ranges::count(used, 0) + 1 != std::ssize(used))
      return false;
    const auto only = std::ranges::find_if(used, [](std::int64_t coefficient) { return coefficient != 0; });
    Interval& range = ranges_[only - used.begin()];
    if (magnitude(row.constant) > INT64_MAX)
      return true;
    if (*only > 0)
      range.low = std::max(range.low, -row.constant);
    else
      range.high = std::min(range.high, row.constant);
    return true;
  }

  /// Most rows that elimination makes say nothing new, and each that is kept would multiply.
  [[nodiscard]] bool follows_from_ranges(const Row& row) const {
    Wide least = row.constant;
    for (std::size_t column = 0; column < columns_; ++column)
      if (const std::int64_t coefficient = row.coefficients[column]; coefficient != 0) {
        const Wide worst = coefficient > 0 ? ranges_[column].low : ranges_[column].high;
        if (!is_finite(worst) || !is_finite(least))
          return false;
        least += Wide{coefficient} * static_cast<std::int64_t>(worst);
      }
    return least >= 0;
  }

  void add(Row row) {
    if (effort_left_ != nullptr) {
      *effort_left_ -= std::ssize(rows_) + 1;
      if (*effort_left_ < 0)
        return;
    }
    const auto used = std::span(row.coefficients).first(columns_);
    std::int64_t divisor = 0;
    for (const std::int64_t coefficient : used)
      divisor = divisor == 1 || coefficient == 0 ? divisor : std::gcd(divisor, coefficient);
    if (divisor == 0) {
      contradiction_ = contradiction_ || row.constant < 0;
      return;
    }
    // Rounding here is what makes this about integers: 8x ≥ 1 means x ≥ 1.
    if (divisor > 1) {
      for (std::int64_t& coefficient : used)
        coefficient /= divisor;
      row.constant = floor_div(row.constant, divisor);
    }

    if (!narrow_range(row) && follows_from_ranges(row))
      return;

    Row* parallel = nullptr;
    row.fingerprint = fingerprint_of(used);
    for (Row& other : rows_) {
      if (other.fingerprint == row.fingerprint &&
          std::ranges::equal(used, std::span(other.coefficients).first(columns_)))
        parallel = &other;
      else if (are_opposite(row, other))
        contradiction_ = contradiction_ || row.constant + other.constant < 0;
    }
    if (parallel != nullptr)
      parallel->constant = std::min(parallel->constant, row.constant);
    else if (rows_.size() < max_rows)
      rows_.push_back(row);
  }

  /// Elimination loses nothing if all of a column's lower bounds, or all of its upper ones, have the coefficient 1.
  /// The cost's first part is then 1. It is 0 for a column that is in no row.
  [[nodiscard]] Cost cost_of(std::size_t column) const {
    std::array<std::size_t, 2> count{};
    std::array<std::int64_t, 2> largest = {1, 1};
    for (const Row& row : rows_)
      if (const std::int64_t coefficient = row.coefficients[column]; coefficient != 0) {
        const std::size_t side = coefficient > 0 ? 1 : 0;
        ++count[side];
        largest[side] = std::max(largest[side], std::abs(coefficient));
      }
    if (count[0] + count[1] == 0)
      return {};
    return {std::ranges::min(largest), std::ranges::max(largest), count[0] * count[1]};
  }

  [[nodiscard]] std::optional<std::size_t> choose(std::size_t kept) const {
    std::optional<std::size_t> best;
    Cost least;
    for (std::size_t column = 0; column < columns_; ++column)
      if (const Cost cost = cost_of(column); column != kept && cost != Cost() && (!best || cost < least)) {
        best = column;
        least = cost;
      }
    return best;
  }

  void eliminate(std::size_t column) {
    const auto involved = std::ranges::partition(rows_, [&](const Row& row) { return row.coefficients[column] == 0; });
    removed_.assign(involved.begin(), involved.end());
    rows_.erase(involved.begin(), involved.end());
    // An equation can be put into the other rows, which then need not be combined with each other.
    const std::optional<Slab> slab = thinnest_slab(removed_);
    const auto is_needed = [&](const Row& row) {
      return !slab || slab->width != 0 || row.coefficients == slab->row.coefficients || are_opposite(row, slab->row);
    };
    for (const Row& lower : removed_)
      for (const Row& upper : removed_)
        if (lower.coefficients[column] > 0 && upper.coefficients[column] < 0 && (is_needed(lower) || is_needed(upper)))
          combine(lower, upper, column);
  }

  void combine(const Row& lower, const Row& upper, std::size_t column) {
    const std::int64_t common = std::gcd(lower.coefficients[column], upper.coefficients[column]);
    const Wide first = -upper.coefficients[column] / common;
    const Wide second = lower.coefficients[column] / common;
    Row sum;
    for (std::size_t k = 0; k < columns_; ++k) {
      const Wide coefficient = (first * lower.coefficients[k]) + (second * upper.coefficients[k]);
      if (!fits_coefficient(coefficient))
        return;
      sum.coefficients[k] = static_cast<std::int64_t>(coefficient);
    }
    Wide other = 0;
    if (!__builtin_mul_overflow(first, lower.constant, &sum.constant) &&
        !__builtin_mul_overflow(second, upper.constant, &other) &&
        !__builtin_add_overflow(sum.constant, other, &sum.constant) && is_finite(sum.constant))
      add(sum);
  }

  std::size_t columns_;
  std::int64_t* effort_left_; ///< Once it is spent, new rows are dropped.
  std::vector<Row> rows_, removed_;
  std::array<Interval, max_columns> ranges_; ///< What the rows with one variable say. The finite bounds fit 64 bits.
  bool contradiction_ = false;
};

std::optional<std::size_t> System::column_of(Variable variable) {
  const auto column = static_cast<std::size_t>(std::ranges::find(variables_, variable) - variables_.begin());
  if (column == max_columns)
    return std::nullopt;
  if (column == variables_.size())
    variables_.push_back(variable);
  return column;
}

void System::require(std::initializer_list<Part> parts, Wide constant) {
  Row row{.constant = constant};
  for (const Part& part : parts) {
    row.constant += part.sign * part.form.constant;
    for (const Term& term : part.form.terms()) {
      const std::optional<std::size_t> column = column_of(term.variable + part.renamed);
      if (!column)
        return;
      const Wide total = row.coefficients[*column] + (Wide{part.sign} * term.coefficient);
      if (!fits_coefficient(total))
        return;
      row.coefficients[*column] = static_cast<std::int64_t>(total);
    }
  }
  rows_.push_back(row);
}

void System::require(Variable variable, Interval range) {
  const Form alone = Form::of(variable);
  if (range.low > -infinite)
    require({{alone}}, -range.low);
  if (range.high < infinite)
    require({{alone, -1}}, range.high);
}

bool System::is_solvable() const { return Eliminator(*this).run(max_columns); }

bool System::is_solvable_thoroughly(std::int64_t& effort_left) const {
  return effort_left < 0 ||
         (Eliminator(*this, &effort_left).search() && Eliminator(*this, &effort_left).run(max_columns));
}

std::optional<Interval> System::bounds(const Form& form) const {
  constexpr Variable result = UINT32_MAX - 1;
  const Form alone = Form::of(result);
  System extended = *this;
  extended.require({{form}, {alone, -1}});
  extended.require({{form, -1}, {alone}});
  const std::optional<std::size_t> column = extended.column_of(result);
  Eliminator eliminator(extended);
  if (!eliminator.run(column.value_or(max_columns)))
    return std::nullopt;
  return column ? eliminator.range_of(*column) : Interval();
}

} // namespace ferry::prover
