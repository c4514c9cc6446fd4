// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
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

void pairs_and_captures(Vector& x, Vector& y) {
  auto pair = std::pair(ferry::preload_mut(x), ferry::preload_mut(y));
  pair.first.release();
  x[0] = 1;
  y[0] = 1; // expected-error {{writes 'y'}}
  {
    auto finish = [kept = std::move(pair.second)]() mutable { kept.release(); };
    y[0] = 1; // expected-error {{writes 'y'}}
    finish();
    y[0] = 1;
    const auto keeper = [kept = ferry::preload_mut(x)] {};
    x[0] = 1; // expected-error {{writes 'x'}}
  }
  x[0] = 1;
}

void other_containers(Vector& x, Vector& y, Vector& z) {
  {
    Handle plain[2];
    std::deque<Handle> queue;
    std::map<std::string, Handle> named;
    plain[1] = ferry::preload_mut(x);
    queue.push_back(ferry::preload_mut(y));
    named["z"] = ferry::preload_mut(z);
    named["other"].release();
    x[0] = 1; // expected-error {{writes 'x'}}
    y[0] = 1; // expected-error {{writes 'y'}}
    z[0] = 1; // expected-error {{writes 'z'}}
  }
  x[0] = y[0] = z[0];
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
