// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <memory>
#include <mutex>
#include <optional>

using Vector = std::vector<int>;
using Handle = ferry::Staged<Vector>;

void elsewhere();
std::size_t cells();

struct World {
  Vector u = Vector(9), other;
  Handle staged;

  static World& get() {
    static World only;
    return only;
  }
  static World& classic() {
    if (instance == nullptr)
      instance = new World;
    return *instance;
  }
  static World* instance;
};

Vector& leaked() {
  static auto* values = new Vector(9);
  return *values;
}
Vector& per_thread() {
  thread_local Vector values;
  return values;
}
Vector& by_pointer() {
  static std::unique_ptr<Vector> values;
  if (!values)
    values = std::make_unique<Vector>(9);
  return *values;
}
Vector& by_optional() {
  static std::optional<Vector> values;
  if (!values)
    values.emplace(9);
  return *values;
}
Vector& by_size() {
  static Vector values;
  if (values.size() < cells())
    values.resize(cells());
  return values;
}
Vector& by_flag() {
  static Vector values;
  static bool ready = false;
  if (ready)
    return values;
  values.assign(9, 1);
  ready = true;
  return values;
}
Vector& by_once() {
  static Vector values;
  static std::once_flag once;
  std::call_once(once, [] { values.resize(9); });
  return values;
}
template <int Number> Vector& numbered() {
  static Vector values(9);
  return values;
}

/// The accessor's set-up does not count as a use, and the write does.
#define USES(data)                                                                                                     \
  {                                                                                                                    \
    data.size();                                                                                                       \
    auto staged = ferry::preload_mut(data);                                                                            \
    data.size();                                                                                                       \
    data[0] = 1;                                                                                                       \
    staged.release();                                                                                                  \
    data[0] = 2;                                                                                                       \
  }
#pragma clang diagnostic ignored "-Wunused-result"

void data_behind_statics() {
  USES(World::get().u)     // expected-error {{writes}}
  USES(World::classic().u) // expected-error {{writes}}
  USES(leaked())           // expected-error {{writes}}
  USES(per_thread())       // expected-error {{writes}}
  USES(by_pointer())       // expected-error {{writes}}
  USES(by_optional())      // expected-error {{writes}}
  USES(by_size())          // expected-error {{writes}}
  USES(by_flag())          // expected-error {{writes}}
  USES(by_once())          // expected-error {{writes}}
}

int total() {
  int sum = 0;
  for (std::size_t i = 0; i < World::get().other.size(); ++i)
    sum += World::get().other[i]; // expected-error {{reads 'World::get().other'}}
  return sum;
}

void singletons_are_apart() {
  const auto first = ferry::preload_mut(numbered<1>());
  const auto second = ferry::preload_mut(World::get().other);
  numbered<2>()[0] = World::get().u[0];
  total();
}

void start(Vector& y) { World::get().staged = ferry::preload_mut(y); }
void finish() { World::get().staged.release(); }

void handles_behind_statics(Vector& y, void (*callback)()) {
  start(y);
  start(y);
  y[0] = 1; // expected-error {{writes 'y'}}
  finish();
  y[0] = 2;
  start(y);
  elsewhere(); // It can call `finish`.
  y[0] = 3;
  start(y);
  callback();
  y[0] = 4;
}

Handle global;

void a_callback_may_release_a_global_handle(Vector& y, void (*callback)()) {
  global = ferry::preload_mut(y);
  y[0] = 1; // expected-error {{writes 'y'}}
  callback();
  y[0] = 2;
}

Handle& behind_a_pointer() {
  static auto* staged = new Handle;
  return *staged;
}

void a_handle_behind_a_static_pointer(Vector& y) {
  behind_a_pointer() = ferry::preload_mut(y);
  y[0] = 1; // expected-error {{writes 'y'}}
  behind_a_pointer().release();
  y[0] = 2;
}

int first_seen(const Vector& y) {
  static const Vector copy = y;
  return copy[0];
}

Handle& resident() {
  static Handle staged = ferry::preload_mut(numbered<3>());
  return staged;
}

/// Whoever calls this may have released the handle.
int after_the_run() { return resident().get().empty() ? 0 : numbered<3>()[0]; }

int main() {
  Vector y(9);
  first_seen(y);
  auto staged = ferry::preload_mut(y);
  first_seen(y);
  staged = ferry::preload_mut(y);
  resident();
  resident();
  numbered<3>()[0] = 1; // expected-error {{writes}}
  resident().release();
  return after_the_run();
}
