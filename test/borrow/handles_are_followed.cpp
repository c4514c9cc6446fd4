// RUN: %verify -ferror-limit=0 %s
#include <ferry/ferry.hpp>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

using Vector = std::vector<int>;
using Handle = ferry::Staged<Vector>;
bool coin();

void scopes(Vector& y) {
  {
    const auto staged = ferry::preload_mut(y);
  }
  static_cast<void>(ferry::preload_mut(y));
  y[0] = 1;
  for (int step = 0; step < 9; ++step) {
    y[0] = 1;
    const auto staged = ferry::preload_mut(y);
    if (coin())
      continue;
    if (coin())
      break;
  }
  {
    const auto& extended = ferry::preload_mut(y);
    y[0] = extended.get().empty(); // expected-error {{writes 'y'}}
  }
  y[0] = 1;
}

void paths(Vector& x, Vector& y, Vector& z) {
  auto a = ferry::preload_mut(x);
  if (coin())
    a.release();
  x[0] = 1; // expected-error {{writes 'x'}}

  auto b = ferry::preload_mut(y);
  if (coin())
    b.release();
  else if (coin())
    throw 1;
  else
    b = {};
  y[0] = 1;

  Handle c;
  while (coin()) {
    z[0] = 1; // expected-error {{writes 'z'}}
    c = ferry::preload_mut(z);
  }
  c.release();
  z[0] = 1;
}

void released_and_staged_again(Vector& y, int steps) {
  auto staged = ferry::preload_mut(y);
  for (int step = 0; step < steps; ++step) {
    const bool reports = step % 10 == 0;
    if (reports)
      staged.release();
    if (step % 10 == 0)
      y[0] = 1;
    if (reports)
      staged = ferry::preload_mut(y);
  }
  y[0] = 1; // expected-error {{writes 'y'}}
}

void flags(Vector& x, Vector& y, bool wanted) {
  Handle a = wanted ? ferry::preload_mut(x) : Handle();
  if (!wanted)
    x[0] = 1;
  else
    x[1] = 1; // expected-error {{writes 'x'}}

  auto b = ferry::preload_mut(y);
  bool on_device = true;
  while (coin())
    if (coin()) {
      b.release();
      on_device = false;
    }
  if (!on_device)
    y[0] = 1;
  on_device = coin();
  if (!on_device)
    y[0] = 1; // expected-error {{writes 'y'}}
}

void repeated_conditions(Vector& y, int steps, float tolerance) {
  auto staged = ferry::preload_mut(y);
  for (int step = 0; step < steps; ++step) {
    double residual = 0;
    const auto measure = [&] { ferry::offload(1, [&](int i, ferry::Sum<double> sum) { sum += y[i]; }, residual); };
    measure();
    if (step > 3 && residual < 2 * tolerance)
      staged.release();
    if (step > 3 && residual < 2 * tolerance)
      y[0] = 1;
    if (step > 3)
      y[1] = 1;                                   // expected-error {{writes 'y'}}
    if (step > 3 && !(residual >= 2 * tolerance)) // It may be NaN.
      y[2] = 1;                                   // expected-error {{writes 'y'}}
    if (step > 3 && residual < 2.5 * tolerance)
      y[3] = 1; // expected-error {{writes 'y'}}
    measure();
    if (step > 3 && residual < 2 * tolerance)
      y[4] = 1; // expected-error {{writes 'y'}}
    staged = ferry::preload_mut(y);
  }
}

struct Progress {
  double residual;
  void advance();
};

void members_in_conditions_may_change(Vector& y, Progress& state) {
  auto staged = ferry::preload_mut(y);
  if (state.residual < 1)
    staged.release();
  if (state.residual < 1)
    y[0] = 1;
  ferry::offload(1, [&](int) { state.residual = 0; });
  if (state.residual < 1)
    y[0] = 1; // expected-error {{writes 'y'}}

  if (state.residual < 1)
    staged.release();
  state.advance();
  if (state.residual < 1)
    y[0] = 1; // expected-error {{writes 'y'}}
}

void moves(Vector& x, Vector& y) {
  auto a = ferry::preload_mut(x);
  auto b = std::move(a);
  a.release();
  x[0] = 1; // expected-error {{writes 'x'}}
  b = ferry::preload_mut(y);
  x[0] = 1;
  std::swap(a, b);
  b.release();
  y[0] = 1; // expected-error {{writes 'y'}}
  {
    const auto last = std::exchange(a, {});
  }
  y[0] = 1;
}

void wrappers(Vector& x, Vector& y, Vector& z) {
  std::optional<Handle> maybe;
  if (coin())
    maybe.emplace(ferry::preload_mut(x));
  if (!maybe)
    x[0] = 1;
  x[0] = 1; // expected-error {{writes 'x'}}
  if (maybe.has_value())
    maybe->release();
  x[0] = 1;
  maybe = ferry::preload_mut(x);
  x[0] = 1; // expected-error {{writes 'x'}}
  maybe = std::nullopt;
  x[0] = 1;

  auto unique = std::make_unique<Handle>(ferry::preload_mut(y));
  auto next = std::move(unique);
  unique.reset();
  y[0] = 1; // expected-error {{writes 'y'}}
  next = nullptr;
  y[0] = 1;
  const auto* raw = new Handle(ferry::preload_mut(y));
  y[0] = 1; // expected-error {{writes 'y'}}
  delete raw;
  y[0] = 1;

  auto shared = std::make_shared<Handle>(ferry::preload_mut(z));
  auto second = shared;
  shared.reset();
  z[0] = 1; // expected-error {{writes 'z'}}
  second.reset();
  z[0] = 1;
}

void containers(Vector& x, Vector& y, std::vector<Vector>& rows) {
  std::vector<Handle> handles;
  handles.push_back(ferry::preload_mut(x));
  handles.emplace_back(ferry::preload_mut(y));
  handles.pop_back();
  y[0] = 1;
  x[0] = 1; // expected-error {{writes 'x'}}
  for (Vector& row : rows) {
    row[0] = 1;
    handles.push_back(ferry::preload_mut(row));
  }
  rows[2][0] = 1; // expected-error {{writes 'row'}}
  for (Handle& handle : handles)
    handle.release();
  x[0] = rows[2][0];
  handles.clear();
  for (std::size_t k = 0; k < rows.size(); ++k) {
    rows[k][0] = 1;
    handles.push_back(ferry::preload_mut(rows[k]));
  }
  handles.clear();
  rows[0][0] = 1;

  {
    std::array<Handle, 2> both = {ferry::preload_mut(x), ferry::preload_mut(y)};
    both[0].release();
    x[0] = 1;
    y[0] = 1; // expected-error {{writes 'y'}}
  }
  {
    auto [first, second] = std::make_tuple(ferry::preload_mut(x), ferry::preload_mut(y));
    second.release();
    y[0] = 1;
    x[0] = 1; // expected-error {{writes 'x'}}
  }
  std::map<int, Handle> numbered;
  numbered.emplace(1, ferry::preload_mut(x));
  x[0] = 1; // expected-error {{writes 'x'}}
  numbered.erase(1);
  x[0] = y[0];
}

void exceptions(Vector& x, Vector& y) {
  auto outer = ferry::preload_mut(x);
  try {
    const auto inner = ferry::preload_mut(y);
    coin();
  } catch (const ferry::Error&) {
    y[0] = 1;
    x[0] = 1; // expected-error {{writes 'x'}}
  }
  try {
    outer.release();
  } catch (...) {
    x[0] = 1;
  }
  x[0] = y[0];
}

Handle dangling() {
  Vector local(9);
  return ferry::preload_mut(local); // expected-error {{'local' is destroyed while its handle lives}}
}

Handle dangling_parameter(Vector copy) { return ferry::preload_mut(copy); } // expected-error {{'copy' is destroyed}}

void declared_too_early() {
  Handle staged;
  Vector y(9);
  staged = ferry::preload_mut(y);
} // expected-error {{'y' is destroyed}}

void outliving() {
  std::optional<ferry::Staged<std::array<int, 4>>> maybe;
  {
    std::array<int, 4> small{};
    maybe = ferry::preload_mut(small);
  } // expected-error {{'small' is destroyed}}
  auto owner = std::make_unique<Vector>(9);
  const auto a = ferry::preload(*owner);
  owner.reset(); // expected-error {{destroyed}}
  Vector y(9);
  const auto b = ferry::preload(y);
  {
    const Vector taken = std::move(y);
  } // expected-error {{'y' is destroyed}}
  Handle early;
  Vector z(9);
  early = ferry::preload_mut(z);
  early.release();
}

std::optional<Handle> stage_if(bool wanted, Vector& values) {
  if (!wanted)
    return std::nullopt;
  return ferry::preload_mut(values);
}

void returned_on_one_path(Vector& y, bool wanted) {
  const auto maybe = stage_if(wanted, y);
  if (!wanted)
    y[0] = 1;
  y[0] = 1; // expected-error {{writes 'values'}}
}

void boxes_released_in_a_loop(Vector& x, Vector& y) {
  std::vector<std::unique_ptr<Handle>> boxes;
  boxes.push_back(std::make_unique<Handle>(ferry::preload_mut(x)));
  boxes.push_back(std::make_unique<Handle>(ferry::preload_mut(y)));
  y[0] = 1; // expected-error {{writes 'y'}}
  if (coin())
    for (const auto& box : boxes)
      box->release();
  else
    for (std::size_t k = 0; k < boxes.size(); ++k)
      boxes[k]->release();
  x[0] = y[0];
}

Vector table(9);
const auto staged_table = ferry::preload(table);

int main() {
  coin();
  table[0] = 1; // expected-error {{writes 'table'}}
}
