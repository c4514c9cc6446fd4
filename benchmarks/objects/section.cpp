// Loops over nested containers and virtual functions, beside the versions that one would write to avoid those.
#include "objects/section.hpp"

#include <ferry/ferry.hpp>

#include <array>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>
#include <utility>
#include <variant>

namespace objects {
namespace {

using Vector = std::vector<double>;

struct Size {
  int n, steps;
};

struct Outcome {
  double microseconds = 0;
  Vector values;
};

enum class Version : std::uint8_t { serial, flat, objects };

/// Returns the time of a step, once as many others have taken the data to the device.
double time_resident(Size size, const auto& step) {
  const auto run = [&](int steps) {
    for (int k = 0; k < steps; ++k)
      step();
    ferry::wait();
  };
  run(size.steps);
  return microseconds_for([&] { run(size.steps); }) / size.steps;
}

/// Runs the loop of a flat version.
void flat_loop(Version version, int n, const auto& body) {
  if (version == Version::flat)
    return ferry::offload(n, body);
  for (int i = 0; i < n; ++i)
    body(i);
}

double heat_at(int cell) { return (cell % 101) * 0.01; }

Outcome flat_stencil(Version version, Size size) {
  const int n = size.n;
  Vector u(static_cast<std::size_t>(n) * n);
  for (int cell = 0; cell < n * n; ++cell)
    u[cell] = heat_at(cell);
  Vector v = u;
  const auto relax = [&](int r, int c) {
    v[(r * n) + c] =
        0.2 * (u[(r * n) + c] + u[((r - 1) * n) + c] + u[((r + 1) * n) + c] + u[(r * n) + c - 1] + u[(r * n) + c + 1]);
  };
  const double microseconds = time_resident(size, [&] {
    if (version == Version::flat)
      ferry::offload(ferry::Shape{ferry::Range{1, n - 1}, ferry::Range{1, n - 1}}, relax);
    else
      for (int r = 1; r < n - 1; ++r)
        for (int c = 1; c < n - 1; ++c)
          relax(r, c);
    std::swap(u, v);
  });
  return {microseconds, std::move(u)};
}

Outcome stencil(Version version, Size size) {
  if (version != Version::objects)
    return flat_stencil(version, size);
  const int n = size.n;
  std::vector<Vector> u(n, Vector(n));
  for (int cell = 0; cell < n * n; ++cell)
    u[cell / n][cell % n] = heat_at(cell);
  std::vector<Vector> v = u;
  Outcome outcome;
  outcome.microseconds = time_resident(size, [&] {
    ferry::offload(ferry::Shape{ferry::Range{1, n - 1}, ferry::Range{1, n - 1}}, [&](int r, int c) {
      v[r][c] = 0.2 * (u[r][c] + u[r - 1][c] + u[r + 1][c] + u[r][c - 1] + u[r][c + 1]);
    });
    std::swap(u, v);
  });
  for (const Vector& row : u)
    outcome.values.insert(outcome.values.end(), row.begin(), row.end());
  return outcome;
}

using Lists = std::vector<std::vector<int>>;

/// Each list has from `least` to `most` numbers, which are near its own.
Lists random_lists(int n, int least, int most) {
  std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed): each version needs the same lists.
  Lists lists(n);
  for (int i = 0; i < n; ++i) {
    lists[i].resize(least + (random() % (most - least + 1)));
    for (int& other : lists[i])
      other = (i + 1 + (random() % std::min(n - 1, 256))) % n;
  }
  return lists;
}

/// List `i` is the items from `starts[i]` to `starts[i + 1]`.
struct FlatLists {
  explicit FlatLists(const Lists& lists) : starts(lists.size() + 1) {
    for (std::size_t i = 0; i < lists.size(); ++i)
      starts[i + 1] = starts[i] + static_cast<int>(lists[i].size());
    items.reserve(starts.back());
    for (const std::vector<int>& list : lists)
      items.insert(items.end(), list.begin(), list.end());
  }
  std::vector<int> starts, items;
};

struct Point {
  double x = 0, y = 0, z = 0;
};

Point position_of(int i) { return {(i % 16) * 1.1, (i / 16 % 16) * 1.1, (i >> 8) * 1.1}; }

/// The force of Lennard and Jones.
void add_force(Point& force, const Point& on, const Point& from) {
  const Point way = {on.x - from.x, on.y - from.y, on.z - from.z};
  const double inverse = 1 / ((way.x * way.x) + (way.y * way.y) + (way.z * way.z));
  const double sixth = inverse * inverse * inverse;
  const double strength = 48 * sixth * (sixth - 0.5) * inverse;
  force = {force.x + (strength * way.x), force.y + (strength * way.y), force.z + (strength * way.z)};
}

Outcome time_forces(Size size, const auto& step) {
  std::vector<Point> positions(size.n);
  std::vector<Point> forces(size.n);
  for (int i = 0; i < size.n; ++i)
    positions[i] = position_of(i);
  Outcome outcome;
  outcome.microseconds = time_resident(size, [&] { step(positions, forces); });
  for (const Point& force : forces)
    outcome.values.insert(outcome.values.end(), {force.x, force.y, force.z});
  return outcome;
}

Outcome flat_neighbours(Version version, Size size, const FlatLists& lists) {
  return time_forces(size, [&](const std::vector<Point>& positions, std::vector<Point>& forces) {
    flat_loop(version, size.n, [&](int i) {
      Point force;
      for (int k = lists.starts[i]; k < lists.starts[i + 1]; ++k)
        add_force(force, positions[i], positions[lists.items[k]]);
      forces[i] = force;
    });
  });
}

Outcome neighbour_lists(Version version, Size size) {
  const Lists lists = random_lists(size.n, 16, 48);
  if (version != Version::objects)
    return flat_neighbours(version, size, FlatLists(lists));
  return time_forces(size, [&](const std::vector<Point>& positions, std::vector<Point>& forces) {
    ferry::offload(size.n, [&](int i) {
      Point force;
      for (const int other : lists[i])
        add_force(force, positions[i], positions[other]);
      forces[i] = force;
    });
  });
}

/// Here the positions lie among the other members too, so they take three times the cache.
Outcome particles(Version version, Size size) {
  Lists lists = random_lists(size.n, 16, 48);
  if (version != Version::objects)
    return flat_neighbours(version, size, FlatLists(lists));
  struct Particle {
    Point position, force;
    std::vector<int> neighbours;
  };
  std::vector<Particle> particles(size.n);
  for (int i = 0; i < size.n; ++i)
    particles[i] = {.position = position_of(i), .force = {}, .neighbours = std::move(lists[i])};
  Outcome outcome;
  outcome.microseconds = time_resident(size, [&] {
    ferry::offload(size.n, [&](int i) {
      Point force;
      for (const int other : particles[i].neighbours)
        add_force(force, particles[i].position, particles[other].position);
      particles[i].force = force;
    });
  });
  for (const Particle& particle : particles)
    outcome.values.insert(outcome.values.end(), {particle.force.x, particle.force.y, particle.force.z});
  return outcome;
}

/// The flat version's time includes the flattening.
Outcome first_copy(Version version, Size size) {
  const Lists lists = random_lists(size.n, 1, 8);
  Vector sums(size.n);
  std::unique_ptr<const FlatLists> kept; // It is freed outside the time, as the lists are.
  const double microseconds = microseconds_for([&] {
    if (version == Version::objects) {
      ferry::offload(size.n, [&](int i) {
        double sum = 0;
        for (const int item : lists[i])
          sum += item;
        sums[i] = sum;
      });
    } else {
      kept = std::make_unique<const FlatLists>(lists);
      flat_loop(version, size.n, [&flat = *kept, &sums](int i) {
        double sum = 0;
        for (int k = flat.starts[i]; k < flat.starts[i + 1]; ++k)
          sum += flat.items[k];
        sums[i] = sum;
      });
    }
    ferry::wait();
  });
  return {microseconds, std::move(sums)};
}

struct Line {
  double slope, offset;
  [[nodiscard]] double at(double x) const { return (slope * x) + offset; }
};

struct Bell {
  double centre, width;
  [[nodiscard]] double at(double x) const { return width / (width + ((x - centre) * (x - centre))); }
};

struct Root {
  double scale;
  [[nodiscard]] double at(double x) const { return scale * std::sqrt(std::abs(x)); }
};

struct Curve {
  virtual ~Curve() = default;
  [[nodiscard]] virtual double at(double x) const = 0;
};

template <class Formula> struct CurveOf final : Curve {
  explicit CurveOf(Formula formula) : formula(formula) {}
  [[nodiscard]] double at(double x) const override { return formula.at(x); }
  Formula formula;
};

/// Each index takes a number through a few curves, whose classes come in no order.
Outcome virtual_calls(Version version, Size size) {
  constexpr int count = 4096;
  constexpr int calls = 16;
  std::vector<std::variant<Line, Bell, Root>> variants;
  std::vector<std::unique_ptr<Curve>> curves;
  const auto add = [&]<class Formula>(Formula formula) {
    variants.emplace_back(formula);
    curves.push_back(std::make_unique<CurveOf<Formula>>(formula));
  };
  for (const std::vector<int>& list : random_lists(count, 1, 3)) {
    const double number = 0.5 + (0.5 * list[0] / count);
    if (list.size() == 1)
      add(Line{number, 0.25});
    else if (list.size() == 2)
      add(Bell{number, 2});
    else
      add(Root{number});
  }

  Vector values(size.n, 1);
  const double microseconds = time_resident(size, [&] {
    if (version == Version::objects)
      return ferry::offload(size.n, [&](int i) {
        double x = values[i];
        for (int k = 0; k < calls; ++k)
          x = curves[(i + (37 * k)) % count]->at(x);
        values[i] = x;
      });
    flat_loop(version, size.n, [&](int i) {
      double x = values[i];
      for (int k = 0; k < calls; ++k)
        x = std::visit([&](const auto& formula) { return formula.at(x); }, variants[(i + (37 * k)) % count]);
      values[i] = x;
    });
  });
  return {microseconds, std::move(values)};
}

struct Row {
  const char* name;
  const char* baseline;
  Outcome (*run)(Version, Size);
  Size size, small;
};

constexpr std::array rows = {Row{"objects/stencil", "flat array", stencil, {1024, 200}, {37, 4}},
                             Row{"objects/stencil", "flat array", stencil, {4096, 100}, {3, 2}},
                             Row{"objects/neighbour_lists", "CSR arrays", neighbour_lists, {1 << 19, 100}, {700, 2}},
                             Row{"objects/particles", "CSR arrays", particles, {1 << 19, 100}, {700, 2}},
                             Row{"objects/first_copy", "flattening by hand", first_copy, {1'000'000, 1}, {5000, 1}},
                             Row{"objects/virtual_calls", "std::visit", virtual_calls, {1 << 20, 100}, {5000, 2}}};

void compare(const Row& row, const Vector& one, const Vector& other) {
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-9 * std::max(std::abs(a), 1.0); };
  if (!std::ranges::equal(one, other, is_close))
    throw std::runtime_error(std::string("the results of ") + row.name + " differ");
}

std::vector<Measurement> time(const Row& row) {
  const Size size = {row.size.n, ferry::Device::current().is_gpu() ? row.size.steps : 4};
  Vector expected;
  const auto time_with = [&](Version version) {
    Outcome outcome = row.run(version, size);
    if (!expected.empty())
      compare(row, expected, outcome.values);
    expected = std::move(outcome.values);
    return outcome.microseconds;
  };
  return medians_in_turns({{row.baseline, [&] { return time_with(Version::flat); }},
                           {"ferry", [&] { return time_with(Version::objects); }}},
                          7);
}

} // namespace

void time_all(const Report& report) {
  for (const Row& row : rows)
    if (const std::string size = std::to_string(row.size.n); report.wants(row.name, size))
      report.print(row.name, size, time(row));
}

void check_all() {
  for (const Row& row : rows)
    for (const Version version : {Version::flat, Version::objects})
      compare(row, row.run(Version::serial, row.small).values, row.run(version, row.small).values);
}

} // namespace objects
