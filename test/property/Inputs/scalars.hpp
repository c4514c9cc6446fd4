// What the programs of scalars.py are made of. `O` says whether a loop is offloaded.
#pragma once

#include "check.hpp"
#include "loop.hpp"

#include <array>
#include <bit>
#include <memory>

using Numbers = std::vector<double>;

inline double global;
/// On a GPU, a long run has several blocks, and lasts until the runtime has joined its launches.
inline bool is_long_run;

struct Host {
  int steps = is_long_run ? 8000 : or_if_emulated(24, 4);
  Numbers x = counting<double>(is_long_run ? 1500 : 40), y = x;
  double member = 0.5;
  float narrow = 0.25;
  std::unique_ptr<double> heap = std::make_unique<double>(7);
  std::array<double, 3> list = {1, 2, 3};
  std::vector<std::uint64_t> notes;

  void note(double number) { notes.push_back(std::bit_cast<std::uint64_t>(number)); }
};

auto bounded(auto number) { return number / (1 + (std::abs(number) / 64)); }

/// A small whole number that depends on the last bits of another.
inline int digest(double number) {
  return static_cast<int>((std::bit_cast<std::uint64_t>(number) * 0x9e37'79b9'7f4a'7c15) >> 62);
}

template <bool O, class T> T sum(const Numbers& x) {
  T total = 0;
  loop<O>(x.size(), [&](std::size_t i) { total += digest(x[i]); });
  return total / 3;
}

template <bool O, class T> [[gnu::noinline]] void add_to(const Numbers& x, T& total) {
  loop<O>(x.size(), [&](std::size_t i) { total += digest(x[i]); });
}

template <bool O, class T> void raise_to(const Numbers& x, T& most) {
  loop<O>(x.size(), [&](std::size_t i) { most = std::max<T>(most, digest(x[i]) + (i / 4.0)); });
}

template <bool O> double weighted(const Numbers& x, double weight) {
  double total = 0;
  loop<O>(x.size(), [&](std::size_t i) { total += digest(x[i] + weight); });
  return total;
}

template <bool O, class T> void mix(Numbers& x, T number) {
  loop<O>(x.size(), [&x, number](std::size_t i) { x[i] = (x[i] / 2) + number; });
}

template <bool O, class T> [[gnu::noinline]] void mix_by_reference(Numbers& x, const T& number) {
  loop<O>(x.size(), [&](std::size_t i) { x[i] = (x[i] / 4) - number; });
}

template <bool O> void mix_two(Numbers& x, Numbers& y, double first, float second) {
  loop<O>(x.size(), [&](std::size_t i) { x[i] = (y[i] / 2) + first; });
  loop<O>(x.size(), [&](std::size_t i) { y[i] = (x[i] / 2) + first + second; });
}

inline std::vector<std::uint64_t> outcome_of(void (*program)(Host&)) {
  Host h;
  global = 9;
  program(h);
  for (const double last : {h.member, double{h.narrow}, *h.heap, h.list[0], h.list[1], h.list[2], global})
    h.note(last);
  for (std::size_t i = 0; i < h.x.size(); ++i)
    h.note(h.x[i] + h.y[i]);
  return h.notes;
}
