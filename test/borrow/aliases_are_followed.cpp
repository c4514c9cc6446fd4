// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>

using Vector = std::vector<int>;

void made_before_and_after(Vector& y) {
  Vector& same = y;
  const Vector* pointer = &y;
  int& first = y[0];
  int* data = y.data();
  auto iterator = y.begin();
  const std::span<int> all = y;
  const std::span counted(y.data(), y.size());
  const auto wrapped = std::ref(y);
  Vector copy = y;
  const auto staged = ferry::preload_mut(y);
  copy[0] = 1;
  ++iterator;
  same[1] = 1;                    // expected-error {{writes 'y'}}
  copy[1] = (*pointer)[1];        // expected-error {{reads 'y'}}
  first = 1;                      // expected-error {{writes 'y'}}
  data[2] = 1;                    // expected-error {{writes 'y'}}
  *(iterator + 1) = 1;            // expected-error {{writes 'y'}}
  all.subspan(1).first(2)[0] = 1; // expected-error {{writes 'y'}}
  counted.back() = 1;             // expected-error {{writes 'y'}}
  wrapped.get()[0] = 1;           // expected-error {{writes 'y'}}
  data = copy.data();
  data[0] = 1;
  for (const int* at = y.data(); at != y.data() + y.size(); ++at)
    copy[0] += *at; // expected-error {{reads 'y'}}
}

void made_afterwards(Vector& y) {
  const auto staged = ferry::preload(y);
  Vector& same = y;
  const std::span<int> all = y;
  const auto iterator = y.begin();
  const auto rest = y | std::views::drop(1);
  same[0] = 1;      // expected-error {{writes 'y'}}
  all[0] = 1;       // expected-error {{writes 'y'}}
  *iterator = 1;    // expected-error {{writes 'y'}}
  rest.front() = 1; // expected-error {{writes 'y'}}
}

int* global_pointer;

void stored_anywhere(Vector& y) {
  global_pointer = y.data();
  const std::optional<std::span<int>> maybe(y);
  const auto boxed = std::make_unique<std::span<int>>(y);
  const std::tuple<int, int*> tuple(0, y.data());
  const auto staged = ferry::preload(y);
  *global_pointer = 1;     // expected-error {{writes 'y'}}
  (*maybe)[0] = 1;         // expected-error {{writes 'y'}}
  boxed->front() = 1;      // expected-error {{writes 'y'}}
  *std::get<1>(tuple) = 1; // expected-error {{writes 'y'}}
}

void staged_through_a_view(Vector& y, std::span<int> given, std::size_t i) {
  const std::span<int> all(y.begin(), y.end());
  const auto a = ferry::preload_mut(all);
  const auto b = ferry::preload(given);
  y[i] = 1;     // expected-error {{writes 'all'}}
  given[i] = 1; // expected-error {{writes 'given'}}
  given = {};
}

void parts_of_an_array(Vector& y, std::size_t half, std::size_t i) {
  Vector z(100);
  const std::span<int> low = std::span(y).first(half);
  const auto a = ferry::preload_mut(low);
  const auto b = ferry::preload_mut(std::span(z).last(10));
  for (int& value : std::span(y).subspan(half))
    value = 1;
  for (std::size_t k = half; k < y.size(); ++k)
    y[k] = 1;
  std::fill(z.begin(), z.end() - 10, 0);
  z[89] = 1;
  z[90] = 1;  // expected-error {{writes 'std::span(z).last(10)'}}
  low[i] = 1; // expected-error {{writes 'low'}}
  y[0] = 1;   // expected-error {{writes 'low'}}
  for (int& value : z)
    value = 1;    // expected-error {{writes}}
  y.push_back(1); // expected-error {{resized}}
}

struct Grid {
  Vector cells, history;
  std::array<int, 1000> table;
  int steps;
};

void siblings(Grid& a, Grid& b, std::vector<Vector>& rows, std::map<std::string, Vector>& named, int k) {
  const auto cells = ferry::preload_mut(a.cells);
  const auto whole = ferry::preload_mut(b);
  const auto row = ferry::preload_mut(rows[0]);
  const auto field = ferry::preload_mut(named["u"]);
  a.history.push_back(a.steps++);
  a.table[0] = b.steps++;
  rows[1][0] = static_cast<int>(rows[0].size());
  rows[k][0] = named["v"][0];
  named["u"][0] = 1;   // expected-error {{writes}}
  b.history[0] = 1;    // expected-error {{writes 'b'}}
  b.table[0] = 1;      // expected-error {{writes 'b'}}
  rows.front()[0] = 1; // expected-error {{writes 'rows[0]'}}
  const Grid copy = a; // expected-error {{reads 'a.cells'}}
  rows.clear();        // expected-error {{resized}}
}

struct Views {
  std::span<int> elements;
  Vector& vector;
};

void held_in_objects(Vector& x, Vector& y, Vector& z) {
  const Views views{x, y};
  const Views copy = views;
  const auto [left, right] = std::pair(std::span(x), std::span(z));
  const std::vector<std::span<int>> list = {x, z};
  const auto owned = std::make_unique<Vector>(9);
  const auto a = ferry::preload(views);
  const auto b = ferry::preload(*owned);
  right[0] = list[1][0] = 1;
  copy.elements[0] = 1; // expected-error {{writes 'views'}}
  y[0] = 1;             // expected-error {{writes 'views'}}
  left[0] = 1;          // expected-error {{writes 'views'}}
  list[0][0] = 1;       // expected-error {{writes 'views'}}
  owned->at(0) = 1;     // expected-error {{writes '*owned'}}
  for (Vector* each : {&z, &y})
    each->front() = 1; // expected-error {{writes 'views'}}
}

void residency_follows_the_storage(Vector& u, Vector& v, Vector& w) {
  const int* old = u.data();
  const auto a = ferry::preload_mut(u);
  std::swap(u, w);
  u[0] = 1;
  w[0] = 1;    // expected-error {{writes 'u'}}
  u[0] = *old; // expected-error {{reads 'u'}}
  const auto b = ferry::preload_mut(v);
  for (int step = 0; step < 9; ++step) {
    v.swap(w);
    u[0] = 1;
  }
  u = std::move(v);
  v.resize(3);
  u[0] = 1; // expected-error 2 {{writes}}
}

void front_and_back_buffers(Vector& u, Vector& v, int steps) {
  Vector* front = &u;
  Vector* back = &v;
  for (int step = 0; step < steps; ++step) {
    {
      const auto staged = ferry::preload_mut(u);
      v[0] = 1;
    }
    std::swap(u, v);
  }
  for (int step = 0; step < steps; ++step) {
    const auto staged = ferry::preload_mut(*front);
    (*back)[0] = 1;
    std::swap(front, back);
  }
  Vector& chosen = steps % 2 != 0 ? u : v;
  Vector& other = steps % 2 != 0 ? v : u;
  const auto staged = ferry::preload_mut(chosen);
  other[0] = 1;
  chosen[0] = 1; // expected-error {{writes 'chosen'}}
}

void either_of_two(Vector& u, Vector& v, bool which) {
  const int* data = v.data();
  if (which)
    data = u.data();
  const auto staged = ferry::preload_mut(u);
  v[0] = *data; // expected-error {{reads 'u'}}
}

struct Image {
  std::unique_ptr<float[]> pixels = std::make_unique<float[]>(9);
  std::size_t count = 9;
  [[nodiscard]] float* data() const { return pixels.get(); }
  [[nodiscard]] std::size_t size() const { return count; }
};
template <> struct ferry::Contiguous<Image> : ferry::DataAndSize {};

void a_container_of_ones_own(Image& image, Image& other, int i) {
  const auto staged = ferry::preload_mut(image);
  other.pixels[0] = static_cast<float>(image.size());
  image.data()[i] = 1; // expected-error {{writes 'image'}}
}
