// Reductions and scans of seeded random values, over types that offer as little as they can, against plain loops and
// the standard's algorithms. Every sum is exact, so its order does not show. An argument sets the number of cases.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <limits>
#include <numeric>
#include <optional>
#include <random>

namespace {

using Ticks = std::chrono::milliseconds;
enum class Grade : std::int8_t { poor = -3, fair = 2, good = 7 };

/// Has only `<`, and no default constructor.
struct Cost {
  explicit Cost(float amount) : amount(amount) {}
  bool operator<(const Cost& other) const { return amount < other.amount; }
  float amount;
};

/// Has only `+`, and its default is not zero.
struct Turn {
  Turn operator+(const Turn& other) const { return {.w = w + other.w, .x = x + other.x}; }
  bool operator==(const Turn&) const = default;
  double w = 1, x = 0;
};

/// Has only the operators that assign, and no default constructor. Its `++` adds 256, and not `Fixed(1)`.
struct Fixed {
  explicit Fixed(int raw) : raw(raw) {}
  void operator+=(const Fixed& other) { raw += other.raw; }
  void operator-=(const Fixed& other) { raw -= other.raw; }
  void operator++() { raw += 256; }
  void operator--() { raw -= 256; }
  bool operator==(const Fixed&) const = default;
  int raw;
};

/// The function `scale * x + shift`, with no default constructor. `spare` only makes it large.
template <std::size_t Spare = 0> struct Affine {
  explicit Affine(unsigned seed) : scale((2 * seed) + 1), shift(seed * seed) { spare.fill(seed); }
  bool operator==(const Affine&) const = default;
  unsigned scale, shift;
  std::array<unsigned, Spare> spare{};
};

/// Does not commute.
template <class Function> Function then(Function a, const Function& b) {
  a.scale *= b.scale;
  a.shift = (a.shift * b.scale) + b.shift;
  a.spare = b.spare;
  return a;
}

bool same(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b) || (std::isnan(a) && std::isnan(b));
}

/// Small whole numbers from a narrow range, so that ties are common and zero is often not among them.
class Case {
public:
  explicit Case(unsigned seed) : random_(seed) {
    // Around a warp, a block and a scan's tile, and then several tiles.
    constexpr std::array limits = {3, 70, 600, 5000, 20'000};
    size = between(0, limits[seed % limits.size()]);
    low_ = between(-12, 8);
    high_ = low_ + between(0, 6);
    oddities_ = between(0, 3);
  }

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  int whole() { return between(low_, high_); }

  /// In some cases all are one of the odd values, and in others a few are.
  double real() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array odd = {-0.0, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
    const bool is_odd = oddities_ == 1 || (oddities_ == 2 && between(0, 3) == 0);
    return is_odd ? odd[static_cast<unsigned>(high_) % odd.size()] : whole() + 0.5;
  }

  auto many(const auto& make) {
    std::vector<decltype(make())> values;
    values.reserve(size);
    for (int k = 0; k < size; ++k)
      values.push_back(make());
    return values;
  }
  std::vector<int> wholes() {
    return many([&] { return whole(); });
  }
  std::vector<double> reals() {
    return many([&] { return real(); });
  }

  ferry::Shape<1> shape(int begin, int end) {
    const ferry::Shape<1> plain(ferry::Range{begin, end});
    return between(0, 1) == 0 ? plain : plain.block(between(1, 200)).grid(between(1, 9));
  }

  int size;

private:
  std::mt19937 random_;
  int low_, high_, oddities_;
};

Grade grade_of(int value) { return value % 2 == 0 ? Grade::fair : Grade::good; }

void extremes(Case& random) {
  const std::vector<int> x = random.wholes();
  const std::vector<double> y = random.reals();
  const int first = random.whole();
  auto got = std::tuple(Grade::good, Grade::poor, Ticks(first), std::pair(first, 1), std::optional<double>(), Cost(100),
                        Cost(-100), random.real());
  auto wanted = got;
  auto& [worst, best, longest, earliest, peak, cheapest, dearest, least] = wanted;
  for (int i = 0; i < random.size; ++i) {
    worst = std::min(worst, grade_of(x[i]));
    best = std::max(best, grade_of(x[i]));
    longest = std::max(longest, Ticks(x[i]));
    earliest = std::min(earliest, {x[i], -i});
    peak = std::max(peak, x[i] % 3 == 0 ? std::nullopt : std::optional<double>(x[i]));
    cheapest = std::min(cheapest, Cost(static_cast<float>(y[i])));
    dearest = std::max(dearest, Cost(static_cast<float>(y[i])));
    least = std::min(least, y[i]);
  }
  auto& [a, b, c, d, e, f, g, h] = got;
  ferry::offload(
      random.shape(0, random.size),
      [&](int i, ferry::Min<Grade> worst, ferry::Max<Grade> best, ferry::Max<Ticks> longest,
          ferry::Min<std::pair<int, int>> earliest, ferry::Max<std::optional<double>> peak, ferry::Min<Cost> cheapest,
          ferry::Max<Cost> dearest, ferry::Min<double> least) {
        worst.update(grade_of(x[i]));
        best.update(grade_of(x[i]));
        longest.update(Ticks(x[i]));
        earliest.update({x[i], -i});
        peak.update(x[i] % 3 == 0 ? std::nullopt : std::optional<double>(x[i]));
        cheapest.update(Cost(static_cast<float>(y[i])));
        dearest.update(Cost(static_cast<float>(y[i])));
        least.update(y[i]);
      },
      a, b, c, d, e, f, g, h);
  REQUIRE(a == worst && b == best && c == longest && d == earliest && e == peak);
  REQUIRE(same(f.amount, cheapest.amount) && same(g.amount, dearest.amount) && same(h, least));
}

/// The indices start around -1, and are shared between two launches that come in either order.
void places_of_extremes(Case& random) {
  const std::vector<double> y = random.reals();
  const int begin = random.between(-3, 0);
  const int end = begin + random.size;
  ferry::Indexed<double> most{.value = random.real()};
  ferry::Indexed<Cost> least{.value = Cost(static_cast<float>(random.real()))};

  double highest = most.value;
  Cost lowest = least.value;
  std::optional<int> at_highest;
  std::optional<int> at_lowest;
  for (int i = begin; i < end; ++i) {
    if (const double value = y[i - begin]; value > highest || (value == highest && !at_highest))
      std::tie(highest, at_highest) = std::pair(value, i);
    if (const Cost cost(static_cast<float>(y[i - begin])); cost < lowest)
      std::tie(lowest, at_lowest) = std::pair(cost, i);
  }

  const int middle = std::min(end, begin + random.between(0, 4));
  std::array parts = {std::pair(begin, middle), std::pair(middle, end)};
  // With `<` alone, a NaN at a lower index cannot be told from a tie.
  if (random.between(0, 1) == 0 && std::ranges::none_of(y, [](double value) { return std::isnan(value); }))
    std::ranges::reverse(parts);
  for (const auto& [from, to] : parts)
    ferry::offload(
        random.shape(from, to),
        [&](int i, ferry::ArgMax<double> high, ferry::ArgMin<Cost> low) {
          high.update(y[i - begin], i);
          low.update(Cost(static_cast<float>(y[i - begin])), i);
        },
        most, least);
  const auto [value, index] = most;
  REQUIRE(same(value, highest) && index == at_highest.value_or(-1) && most.is_found == at_highest.has_value());
  REQUIRE(same(least.value.amount, lowest.amount) && least.index == at_lowest.value_or(-1));
}

/// The serial loop's body, which takes variables and reductions alike.
void add_terms(int x, double y, auto&& real, auto&& count, auto&& time, auto&& fixed, auto&& few, auto&& lots) {
  real += y;
  if (x % 2 == 0)
    count++;
  else
    --few[x < 0 ? 0 : 1];
  if (x > 0) {
    time -= Ticks(x);
    ++fixed;
    fixed += Fixed(x);
  } else if (x % 3 == 0) {
    time++;
    fixed -= Fixed(x - 1);
  } else {
    --fixed;
  }
  lots[static_cast<unsigned>(x) % 9] -= Fixed(x);
}

void sums(Case& random) {
  using Few = std::array<int, 2>;
  using Lots = std::array<Fixed, 9>;
  using Turns = std::array<Turn, 2>;
  const std::vector<int> x = random.wholes();
  const std::vector<double> y = random.reals();
  const Fixed start(random.whole());
  auto got = std::tuple(random.real(), 3L, Ticks(5), start, Few{4, 5},
                        Lots{start, start, start, start, start, start, start, start, start}, Turn{.w = 0}, Turns{});
  auto wanted = got;
  auto& [real, count, time, fixed, few, lots, turn, turns] = wanted;
  for (int i = 0; i < random.size; ++i) {
    add_terms(x[i], y[i], real, count, time, fixed, few, lots);
    turn = turn + Turn{.w = 0.5, .x = 1.0 * x[i]};
    turns[x[i] < 0 ? 0 : 1] = turns[x[i] < 0 ? 0 : 1] + Turn{};
  }
  const auto kernel = [&](int i, ferry::Sum<double> real, ferry::Sum<long> count, ferry::Sum<Ticks> time,
                          ferry::Sum<Fixed> fixed, ferry::Sum<Few> few, ferry::Sum<Lots> lots, ferry::Sum<Turn> turn,
                          ferry::Sum<Turns> turns) {
    add_terms(x[i], y[i], real, count, time, fixed, few, lots);
    turn += Turn{.w = 0.5, .x = 1.0 * x[i]};
    const ferry::Sum<Turn> cell = turns[x[i] < 0 ? 0 : 1];
    cell += Turn{};
  };
  auto& [a, b, c, d, e, f, g, h] = got;
  const int on_host = random.between(0, std::min(random.size, 3));
  for (int i = 0; i < on_host; ++i)
    kernel(i, a, b, c, d, e, f, g, h);
  ferry::offload(random.shape(on_host, random.size), kernel, a, b, c, d, e, f, g, h);
  REQUIRE(same(a, real) && b == count && c == time && d == fixed && e == few && f == lots && g == turn && h == turns);
}

void scans_of_numbers(Case& random) {
  const std::vector<double> halves = random.many([&] { return random.whole() + 0.5; });
  std::vector<int> got(random.size);
  std::vector<int> wanted(random.size);
  ferry::inclusive_scan(halves, got);
  std::inclusive_scan(halves.begin(), halves.end(), wanted.begin());
  REQUIRE(got == wanted);
  ferry::exclusive_scan(halves, got, 0.25);
  std::exclusive_scan(halves.begin(), halves.end(), wanted.begin(), 0.25);
  REQUIRE(got == wanted);
  ferry::exclusive_scan(halves, got);
  std::exclusive_scan(halves.begin(), halves.end(), wanted.begin(), 0.0);
  REQUIRE(got == wanted);

  const auto bytes = random.many([&] { return static_cast<std::uint8_t>(random.whole()); });
  ferry::inclusive_scan(bytes, got);
  std::inclusive_scan(bytes.begin(), bytes.end(), wanted.begin());
  REQUIRE(got == wanted);
  ferry::inclusive_scan(bytes, got, std::plus(), 7);
  std::inclusive_scan(bytes.begin(), bytes.end(), wanted.begin(), std::plus(), 7);
  REQUIRE(got == wanted);
}

// Where the standard's own type would cut each element short, overflow or not compile.
using ferry::detail::Plus;
using ferry::detail::Running;
static_assert(std::is_same_v<Running<int, double, double, Plus>, double>);
static_assert(std::is_same_v<Running<int, int, long, Plus>, long>);
static_assert(std::is_same_v<Running<std::chrono::seconds, Ticks, Ticks, Plus>, Ticks>);
static_assert(std::is_same_v<Running<unsigned, unsigned, Affine<>, decltype(&then<Affine<>>)>, Affine<>>);

void scans_of_classes(Case& random) {
  std::vector<Fixed> terms = random.many([&] { return Fixed(random.whole()); });
  std::vector<Fixed> sums = terms;
  for (int i = 1; i < random.size; ++i)
    sums[i] += sums[i - 1];
  ferry::inclusive_scan(terms, terms);
  REQUIRE(terms == sums);
}

/// Larger elements take a smaller team, and the largest none.
template <std::size_t Spare> void scans_of_functions(Case& random) {
  const auto steps = random.many([&] { return Affine<Spare>(random.between(0, 1000)); });
  const Affine<Spare> first(random.whole());
  auto got = steps;
  auto wanted = steps;
  ferry::exclusive_scan(steps, got, first, then<Affine<Spare>>);
  std::exclusive_scan(steps.begin(), steps.end(), wanted.begin(), first, then<Affine<Spare>>);
  REQUIRE(got == wanted);
}

template <std::size_t Size> void collectives(Case& random) {
  random.size = static_cast<int>(Size) * random.between(1, 3);
  const std::vector<int> x = random.wholes();
  struct Results {
    Affine<> composed{0};
    Fixed total{0};
    double before = 0;
    bool operator==(const Results&) const = default;
  };
  std::vector<Results> got(x.size());
  ferry::offload(x.size() / Size, [&](ferry::Team<Size> team) {
    const int mine = x[team.index()];
    got[team.index()] = {.composed = team.inclusive_scan(Affine<>(mine), then<Affine<>>),
                         .total = team.reduce(Fixed(mine)),
                         .before = team.exclusive_scan(static_cast<std::int8_t>(mine), 0.5)};
  });
  for (std::size_t first = 0; first < x.size(); first += Size) {
    Results wanted{
        .composed = Affine<>(x[first]), .total = Fixed(std::reduce(&x[first], &x[first] + Size)), .before = 0.5};
    REQUIRE(got[first] == wanted);
    for (std::size_t k = first + 1; k < first + Size; ++k) {
      wanted.composed = then(wanted.composed, Affine<>(x[k]));
      wanted.before += x[k - 1];
      REQUIRE(got[k] == wanted);
    }
  }
}

} // namespace

int main(int argc, char** argv) {
  const unsigned long cases = argc > 1 ? std::stoul(argv[1]) : 200;
  for (unsigned seed = 0; seed < cases; ++seed)
    for (const auto property : {extremes, places_of_extremes, sums, scans_of_numbers, scans_of_classes,
                                scans_of_functions<6>, scans_of_functions<31>, collectives<70>}) {
      Case random(seed);
      property(random);
    }
}
