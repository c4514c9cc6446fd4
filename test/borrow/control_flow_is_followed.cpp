// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <cstdlib>

using Vector = std::vector<int>;
using Handle = ferry::Staged<Vector>;
bool coin();

void a_jump_skips_the_release(Vector& y, int mode) {
  auto staged = ferry::preload_mut(y);
  if (coin())
    goto done;
  staged.release();
done:
  y[0] = 1; // expected-error {{writes 'y'}}

  do {
    if (coin())
      break;
    staged.release();
  } while (false);
  y[0] = 1; // expected-error {{writes 'y'}}

  switch (mode) {
  case 0:
    staged.release();
    y[0] = 1;
    [[fallthrough]];
  case 1:
    y[0] = 1; // expected-error {{writes 'y'}}
  }

  staged.release();
  while (coin()) {
    y[0] = 1; // expected-error {{writes 'y'}}
    staged = ferry::preload_mut(y);
    if (coin())
      continue;
    staged.release();
  }
}

void a_jump_ends_the_scope(Vector& y) {
again:
  y[0] = 1;
  {
    const auto staged = ferry::preload_mut(y);
    if (coin())
      goto again;
  }
  y[0] = 1;
}

void always_exits() { std::exit(1); }
void sometimes_exits() {
  if (coin())
    std::abort();
}

void calls_that_do_not_return(Vector& y) {
  auto staged = ferry::preload_mut(y);
  if (coin())
    std::abort();
  else if (coin())
    always_exits();
  else
    staged.release();
  y[0] = 1;

  staged = ferry::preload_mut(y);
  if (coin())
    sometimes_exits();
  else
    staged.release();
  y[0] = 1; // expected-error {{writes 'y'}}
}

void a_counter_is_a_flag(Vector& y) {
  auto staged = ferry::preload_mut(y);
  int releases = 0;
  while (coin())
    if (coin()) {
      staged.release();
      ++releases;
    }
  if (releases != 0)
    y[0] = 1;
  else
    y[1] = 1; // expected-error {{writes 'y'}}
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
};

void a_member_in_a_condition(Vector& y, Progress& state) {
  auto staged = ferry::preload_mut(y);
  if (state.residual < 1)
    staged.release();
  if (state.residual < 1)
    y[0] = 1;
  state.residual /= 2;
  if (state.residual < 1)
    y[0] = 1; // expected-error {{writes 'y'}}
}
