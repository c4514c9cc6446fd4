// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <functional>
#include <memory>
#include <optional>

using Vector = std::vector<int>;
using Handle = ferry::Staged<Vector>;

void elsewhere(Vector& y);
void elsewhere(Handle& staged);

int first_of(const Vector& values) { return values[0]; } // expected-error {{reads 'y'}}
int indirectly(const Vector& values) { return first_of(values); }
void clear_first(std::span<int> values) { values[0] = 0; }                // expected-error {{writes 'x'}}
template <class Range> void reset(Range& values) { *values.begin() = 0; } // expected-error {{writes 'x'}}
void copy_first(const Vector& from, Vector& to) { to[0] = from[0]; }
std::span<int> tail_of(Vector& values) { return std::span(values).subspan(1); }
void step(Vector& values) {
  ferry::offload(values.size(), [&](std::size_t i) { values[i] += 1; });
}
void step_and_check(Vector& values, bool checks) {
  step(values);
  if (checks)
    values[0] = 0;
}
int count_down(const Vector& values, int n) {
  return n == 0 ? values[0] : count_down(values, n - 1); // expected-error {{reads 'y'}}
}
int by_value(Vector values) { return values[0]; }

void calls(Vector& x, Vector& y, Vector& z, int n) {
  const std::span<int> tail = tail_of(y);
  const auto a = ferry::preload(x);
  const auto b = ferry::preload_mut(y);
  step(y);
  step_and_check(y, false);
  elsewhere(y);
  copy_first(x, z);
  z[0] = indirectly(x) + indirectly(z);

  indirectly(y);
  clear_first(x);
  reset(x);
  count_down(y, n);
  tail[0] = 1; // expected-error {{writes 'y'}}
  by_value(y); // expected-error {{reads 'y'}}
}

void stage_one_and_write_another(Vector& one, Vector& another) {
  const auto staged = ferry::preload(one);
  another[0] = 1; // expected-error {{writes 'one'}}
}
void aliased_arguments(Vector& y) { stage_one_and_write_another(y, y); }

Handle stage(Vector& values) {
  auto staged = ferry::preload_mut(values);
  return staged;
}
void finish(Handle& staged) { staged.release(); }
void consume(Handle /*staged*/) {}

void handles_cross_calls(Vector& y) {
  auto staged = stage(y);
  y[0] = 1; // expected-error {{writes 'values'}}
  finish(staged);
  y[0] = 1;
  staged = stage(y);
  consume(std::move(staged));
  y[0] = 1;
  staged = stage(y);
  elsewhere(staged);
  y[0] = 1;
}

template <class Work> void with_staged(Vector& values, Work work) {
  const auto staged = ferry::preload_mut(values);
  work();
}
void write_first(Vector& values) { values[0] = 1; } // expected-error {{writes 'y'}}

void lambdas(Vector& y, Vector& z) {
  const auto early = [&] { return y[0]; }; // expected-error {{reads 'y'}}
  const auto late = [&] { return y[0]; };
  const auto copied = [y] { return y[0]; };
  const auto viewing = [view = std::span(y)] { view[0] = 1; }; // expected-error {{writes 'y'}}
  const std::function<void()> erased = [&] { y[1] = 1; };      // expected-error {{writes 'y'}}
  void (*const pointer)(Vector&) = write_first;
  auto staged = ferry::preload_mut(y);
  const auto finish = [&] { staged.release(); };
  early();
  copied();
  viewing();
  erased();
  pointer(y);
  finish();
  late();
  with_staged(y, [&] { z[0] = 1; });
  with_staged(y, [&] { y[0] = 1; }); // expected-error {{writes 'values'}}
}

class Solver {
public:
  explicit Solver(std::size_t n) : cells_(n), staged_(ferry::preload_mut(cells_)) {}
  void advance() { step(cells_), log_.push_back(1); }
  [[nodiscard]] int peek() const { return cells_[0]; } // expected-error {{reads 'cells_'}}
  int result() {
    staged_.release();
    return cells_[0];
  }

private:
  Vector cells_, log_;
  Handle staged_;
};

Solver make_solver() { return Solver(9); }

int members() {
  Solver solver = make_solver();
  solver.advance();
  Solver moved = std::move(solver);
  const auto boxed = std::make_unique<Solver>(9);
  boxed->advance();
  return moved.result() + boxed->result();
}

int member_is_still_staged() {
  std::optional<Solver> solver;
  solver.emplace(9);
  return solver->peek();
}

struct WrongOrder {
  Handle staged;
  Vector cells = Vector(9);
  WrongOrder() { staged = ferry::preload_mut(cells); }
};
void members_die_in_reverse() { const WrongOrder wrong; } // expected-error {{'cells' is destroyed}}

struct Guard {
  Handle& staged;
  ~Guard() { staged.release(); }
};
struct Aggregate {
  Vector cells = Vector(9);
  Handle staged = ferry::preload_mut(cells);
};
struct Base {
  virtual ~Base() = default;
  virtual void visit(Vector& values) = 0;
};
struct Writer : Base {
  void visit(Vector& values) override { values[0] = 1; } // expected-error {{writes 'y'}}
};

void classes(Vector& y, Base& unknown) {
  auto staged = ferry::preload_mut(y);
  const std::unique_ptr<Base> writer = std::make_unique<Writer>();
  unknown.visit(y);
  writer->visit(y);
  {
    const Guard guard{staged};
  }
  y[0] = 1;
  Aggregate aggregate{};
  aggregate.cells[0] = 1; // expected-error {{writes 'cells'}}
}

struct Logger {
  explicit Logger(const Vector& given) : values(given), first(given[0]) {} // expected-error {{reads 'x'}}
  ~Logger() { first = values[0]; }                                         // expected-error {{reads 'y'}}
  const Vector& values;
  int first;
};

void constructors_and_destructors(Vector& x, Vector& y) {
  auto staged = ferry::preload_mut(x);
  const Logger of_x(x);
  staged.release();
  const Logger of_y(y);
  {
    const Logger inner(y);
    staged = ferry::preload_mut(y);
  }
  staged.release();
}

Vector global;
void write_global() { global[0] = 1; } // expected-error {{writes 'global'}}
void globals() {
  const auto staged = ferry::preload(global);
  write_global();
}
