// What the random host programs are made of. With `Offloads` false, each is its own serial reference.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>

using Word = unsigned;
using Words = std::span<Word>;

inline void mix_in(std::size_t i, std::span<const Word> x, Words y) { y[i] = (y[i] * 3) + x[i]; }
inline void derive(std::size_t i, std::span<const Word> x, Words y) { y[i] = x[i] + static_cast<Word>(i); }
inline void odd_only(std::size_t i, std::span<const Word> x, Words y) {
  if (x[i] % 2 != 0)
    y[i] = x[i] / 2;
}
inline void gather(std::size_t i, std::span<const Word> x, Words y) { y[i] += x[y[i] % x.size()]; }
inline void even_places(std::size_t i, std::span<const Word> x, Words y) {
  if (i % 2 == 0)
    y[i] += x[i] + 1;
}
inline void total(std::size_t i, std::span<const Word> x, ferry::Sum<Word> sum) { sum += x[i]; }

/// As a number, an address is out of the borrow checker's sight.
inline Words unseen(const Word* first, std::size_t count) {
  const volatile auto address = reinterpret_cast<std::uintptr_t>(first);
  return {reinterpret_cast<Word*>(address), count};
}

template <class Work> struct AtScopeEnd {
  ~AtScopeEnd() { work(); }
  Work work;
};

/// Adds what is printed to the program's own array.
struct Log : std::streambuf {
  explicit Log(Words into) : words(into), console(std::cout.rdbuf(this)) {}
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() override { std::cout.rdbuf(console); }

  Words words;
  std::streambuf* console;

protected:
  int overflow(int c) override { return words[c % words.size()] += c, c; }
};

template <bool Offloads> inline std::array<Word, 3000> global;

template <bool Offloads> struct Host {
  explicit Host(Word seed) : hash(seed) {
    std::iota(global<Offloads>.begin(), global<Offloads>.end(), seed);
    for (std::vector<Word>* each : {&a, &b, &c})
      std::iota(each->begin(), each->end(), seed *= 7);
  }

  void note(Word value) { hash = (hash * 1'000'003) ^ value; }
  /// Depends on all that the program has seen.
  std::size_t below(std::size_t limit) { return note(1), (hash >> 7) % limit; }

  Words window(Words all) {
    const std::size_t first = below(all.size());
    return all.subspan(first, 1 + below(all.size() - first));
  }

  template <auto Kernel> void launch(Words x, Words y, int device) {
    const std::size_t count = std::min(x.size(), y.size());
    if constexpr (Offloads)
      ferry::offload<Kernel>(devices.at(stagings == 0 ? device : 0), count, x, y);
    else
      for (std::size_t i = 0; i < count; ++i)
        Kernel(i, x, y);
  }

  void reduce(Words x, Word& sum) {
    if constexpr (Offloads)
      ferry::offload<total>(x.size(), x, sum);
    else
      sum = std::accumulate(x.begin(), x.end(), sum);
  }

  void on_stack(Words y) {
    std::array<Word, 1500> local;
    local.fill(hash);
    launch<mix_in>(y, local, 0);
    launch<mix_in>(local, y, 0);
  }

  void on_heap(Words y) {
    const Words block(static_cast<Word*>(std::calloc(y.size(), sizeof(Word))), y.size());
    launch<mix_in>(y, block, 0);
    launch<mix_in>(block, y, 0);
    std::free(block.data());
  }

  void on_new_array(Words y) {
    const auto block = std::make_unique<Word[]>(y.size()); // NOLINT(modernize-avoid-c-arrays)
    launch<mix_in>(y, Words(block.get(), y.size()), 0);
    note(block[below(y.size())]);
  }

  void logged(Words x, Words y) {
    const Log log(x);
    for (int k = 0; k < 2; ++k) {
      launch<mix_in>(y, x, 0);
      std::cout << k << " " << x[0] << '\n';
    }
  }

  /// `work` breaks the rules of `preload_mut` at will.
  void staged(Word* first, std::size_t count, const auto& work) {
    if constexpr (Offloads) {
      const auto handle = ferry::preload_mut(unseen(first, count));
      ++stagings;
      const AtScopeEnd ending{[this] { --stagings; }};
      work();
    } else {
      work();
    }
  }

  void staged_input(Words x, Words y) {
    ferry::Staged<const Words> handle;
    if constexpr (Offloads)
      if (stagings == 0)
        handle = ferry::preload(unseen(x.data(), x.size()));
    launch<mix_in>(x, y, 0);
    chase(x);
    launch<gather>(x, y, 0);
  }

  /// One thread launches on the even places, and another changes the odd ones meanwhile.
  void side_by_side(Words x, Words y) {
    const std::jthread other([=] {
      for (std::size_t k = 1; k < y.size(); k += 2)
        y[k] = ~y[k];
    });
    launch<even_places>(x, y, 0);
  }

  void sweep(Words x, std::size_t stride) {
    Word sum = 0;
    for (std::size_t k = 0; k < x.size(); k += stride)
      sum += x[k];
    note(sum);
  }

  void chase(Words x) {
    for (int k = 0; k < 50; ++k)
      note(x[below(x.size())]++);
  }

  static void backwards(Words x) {
    for (std::size_t k = x.size(); k-- > 0;)
      x[k] ^= static_cast<Word>(k);
  }

  static void rows(Words x) {
    for (std::size_t row = 0; row < x.size() / 50; ++row)
      for (std::size_t col = 0; col < row % 50; ++col)
        x[(row * 50) + col] += 1;
  }

  static void by_library(Words x) {
    std::qsort(x.data(), std::min<std::size_t>(x.size(), 64), sizeof(Word),
               [](const void* l, const void* r) { return std::memcmp(l, r, sizeof(Word)); });
  }

  void by_thread(Words x) {
    std::thread([&] { chase(x); }).join();
  }

  Word finish() {
    for (const Words each : {Words(a), Words(b), Words(c), Words(global<Offloads>)})
      for (const Word value : each)
        note(value);
    return hash;
  }

  Word hash;
  int stagings = 0; ///< What is staged stays on one device.
  std::vector<Word> a = std::vector<Word>(5000), b = std::vector<Word>(5000), c = std::vector<Word>(700);
  std::array<ferry::Device, 2> devices = {ferry::Device::current(), ferry::Device::cpu(1)};
};

/// Returns whether the two agree.
template <void (*Offloaded)(Host<true>&), void (*Serial)(Host<false>&)> bool agree(int number) {
  for (Word seed = 1; seed <= 5; ++seed) {
    Host<true> one(seed);
    Host<false> other(seed);
    Offloaded(one);
    Serial(other);
    if (one.finish() != other.finish())
      return std::fprintf(stderr, "program %d differs with seed %u\n", number, seed) == 0;
  }
  return true;
}
