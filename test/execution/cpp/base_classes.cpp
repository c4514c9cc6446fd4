// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>

namespace {

constexpr int n = 50;

template <class Derived> struct Stepper {
  std::array<int, 3> offsets = {1, 2, 3};
  std::vector<int> state = std::vector<int>(n);

  void step() {
    ferry::offload(n, [this](int i) { state[i] = static_cast<Derived*>(this)->rate(i) + offsets[i % 3]; });
  }

private:
  Stepper() = default;
  friend Derived;
};

struct Weights {
  std::array<int, 4> weights = {10, 20, 30, 40};
};

/// The base that launches is not the first.
struct Growth : Weights, Stepper<Growth> {
  std::vector<int> seen = std::vector<int>(n);
  int last = 0;

  int rate(int i) {
    seen[i] = i;
    if (i == n - 1)
      last = i;
    return weights[i % 4];
  }
};

// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): the nodes are aggregates.
template <class Node> struct Expression {
  double operator[](int i) const { return static_cast<const Node&>(*this).at(i); }
};

template <class Left, class Right> struct Product : Expression<Product<Left, Right>> {
  const Expression<Left>& left;
  const Expression<Right>& right;
  double scale;
  [[nodiscard]] double at(int i) const { return scale * left[i] * right[i]; }
};

template <class Left, class Right> auto operator*(const Expression<Left>& a, const Expression<Right>& b) {
  return Product<Left, Right>{{}, a, b, 2};
}

struct Field : Expression<Field> {
  std::vector<double> values = counting<double>(n);
  [[nodiscard]] double at(int i) const { return values[i]; }
};

template <class Node> void assign(int i, const Expression<Node>& from, Field& to) { to.values[i] = from[i]; }

// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
template <template <class> class Derived, class Number> struct Filler {
  void fill(std::vector<Number>& y) const {
    ferry::offload(y.size(), [&](int i) { y[i] = static_cast<const Derived<Number>&>(*this).slope * i; });
  }
};

template <class Number> struct Line : Filler<Line, Number> {
  Number offset = 0, slope = 3;
};

void bases_that_name_their_derived_class() {
  Growth growth;
  growth.step();
  REQUIRE(growth.state[5] == 23 && growth.seen == counting<int>(n) && growth.last == n - 1);

  Field a;
  const Field b;
  ferry::offload<assign<decltype(a * b * b)>>(n, a * b * b, a);
  REQUIRE(a.values[3] == 4 * 27);

  Line<double>().fill(a.values);
  REQUIRE(a.values[3] == 9);
}

struct Mesh {
  std::vector<int> cells = std::vector<int>(n);
  int level = 1;
};

struct Heat : virtual Mesh {
  int source = 2;
  void heat() {
    ferry::offload(n, [this](int i) { cells[i] += source * level; });
  }
};

struct Flow : virtual Mesh {
  std::array<int, 9> velocity{};
  void push(int i) { cells[i] += 100; }
};

struct Coupled : Flow, Heat {};
struct Sealed final : Flow, Heat {};
struct Outer : virtual Heat {};

void virtual_bases() {
  // One kernel meets the base at two distances from `this`.
  Heat alone;
  Coupled coupled;
  alone.heat();
  coupled.level = 5;
  coupled.heat();
  REQUIRE(all_equal(alone.cells, 2) && all_equal(coupled.cells, 10));

  Sealed sealed;
  Outer outer;
  outer.level = 7;
  std::array<Heat, 2> pair;
  pair[1].level = 3;
  ferry::offload(n, [&](int i) {
    coupled.push(i);
    sealed.push(i);
    sealed.cells[i] += coupled.cells[i] + static_cast<Heat&>(outer).level + pair[i % 2].level;
  });
  REQUIRE(sealed.cells[0] == 218 && sealed.cells[1] == 220);

  const auto staged = ferry::preload_mut(coupled);
  REQUIRE(moved_by([&] { coupled.heat(); }) == Moved{0, 0});
}

struct Counter {
  int count = 4;
};
struct Tally : virtual Counter {
  int own = 1;
};

int count_down(const Tally& tally, int depth) { return depth == 0 ? tally.count : count_down(tally, depth - 1) * 2; }

void a_local_with_a_virtual_base() {
  std::vector<int> y(3);
  ferry::offload(3, [&](int i) { y[i] = count_down(Tally(), i); });
  REQUIRE(y == std::vector{4, 8, 16});
}

} // namespace

int main() {
  bases_that_name_their_derived_class();
  virtual_bases();
  a_local_with_a_virtual_base();
}
