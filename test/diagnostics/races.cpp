// The verdicts are the same at every level of optimisation, and for every target.
// RUN: %verify -ferror-limit=0 -O0 %s
// RUN: %verify -ferror-limit=0 -O3 %s -fplugin-arg-ferry-arch=cpu -fplugin-arg-ferry-bounds=off -fplugin-arg-ferry-fp=contract -DKEEPS_ORDER
#include <ferry/ferry.hpp>

#include <atomic>
#include <span>

struct Flags {
  unsigned char low : 4, high : 4;
};

// expected-error@+1 {{one index may write an element of 'y' that another reads [ferry-race]}}
void assign(std::span<int> y, int at, int value) { y[at] = value; }

void clear(std::span<int> y, int k) {
  if (k > 0)
    clear(y, k - 1), clear(y, k / 2);
  y[k] = 0; // expected-error {{cannot prove that each index writes its own elements of 'y'}}
}

void races(int n, std::vector<int>& y, const std::vector<int>& at, std::vector<Flags>& flags, int& total) {
  // expected-error@+1 {{two indices may write the same element of 'y' [ferry-race]}}
  ferry::offload(n, [&](int i) { y[0] = i; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { total += y[i], y[i] = total; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(n, [&](int i) { y[i / 2] = i; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(ferry::Shape{n, n}, [&](int row, int col) { y[row] = col; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(ferry::Shape{n, n}, [&](int row, int col) { y[row + col] = row; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(n, [&](int i) { for (int k = 0; k < n; ++k) y[k] = i; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(n, [&](int i) { if (at[i] > 0) y[0] = i; });
  // expected-error@+1 {{'flags'}}
  ferry::offload(n, [&](int i) { flags[i].low = 1, flags[i + 1].high = 1; });
  // expected-error@+1 {{'count'}}
  ferry::offload(n, [&, count = 0](int i) mutable { y[i] = ++count; });

  ferry::offload(n, [&](int i) { assign(y, i, y[i + 1]); });
  // expected-error@+1 {{that another reads}}
  ferry::offload(n, [&](int i) { if (i > 0 && i < n - 1) y[i] = y[i - 1]; });
  // expected-error@+1 {{that another reads}}
  ferry::offload(ferry::Shape{n, n}, [&](int row, int col) { y[row * n + col] = y[(row - 1) * n + col]; });
  // expected-error@+1 {{that another reads}}
  ferry::offload(n, [&](int i) { y[i] = y[at[i]]; });

  // expected-error@+1 {{Ferry cannot prove that each index writes its own elements of 'y' [ferry-race]}}
  ferry::offload(n, [&](int i) { y[y[i]] = i; });
  ferry::offload(n, [&](int i) { clear(y, i); });
  // expected-error@+1 {{only one access is atomic}}
  ferry::offload(n, [&](int i) { std::atomic_ref(y[at[i]]) += y[i]; });

  // expected-error@+1 {{two indices may write}}
  ferry::offload(ferry::Shape{3, n}, [&](int side, int k) { y[side == 0 ? k : n + k] = side; });
  ferry::offload(ferry::Shape{2, n}, [&](int side, int k) { y[side == 0 ? k : n + k] = side; });

  // Some values avoid each of these, so the launch decides.
  ferry::offload(n, [&](int i) { for (int k = 0; k < n; ++k) y[i * 2 + k] = i; });
  ferry::offload(n, [&](int i) { for (std::size_t k = 0; k < at.size(); ++k) y[i * 8 + k] = at[k]; });
  ferry::offload(n, [&](int i) { for (int k = 0; k < n - 40; ++k) y[i * 4 + k] = i; });
  ferry::offload(n, [&](int i) { y[i / n] = i; });
  ferry::offload(n, [&](int i) { if (at[i] > 0 && n != 1000) y[0] = i; });
  ferry::offload(n, [&](int i) { y[i < 3 ? i : 3] = i; });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(n, [&](int i) { for (int k = 1; k < n; ++k) y[i * 16 + k] = y[0] = i; });

  ferry::offload(1, [&](int) { total += y[at[0]]++; }); // One index has nobody to collide with.
}

// Indices may share a variable only through one operation, in the variable's own type.
void sharing(int n, const std::vector<int>& x, std::vector<int>& y, int& total, int& at, float& sum) {
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { total = 2 * total + x[i]; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { total = x[i] - total; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { total += 0.5 * x[i]; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (x[i] > 0) total += 1; else total *= 2; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (total < 100) total += x[i]; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (x[i] < total) total = x[i] + 1; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (x[i] < total) total = x[i], y[i] = 1; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (x[i] < total) total = x[i], ++at; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { y[total++] = i; });
  // expected-error@+1 {{'total'}}
  ferry::offload(n, [&](int i) { if (x[i] > 0) total = i; y[i] = total; });
  // expected-error@+1 {{'y'}}
  ferry::offload(n, [&](int i) { y[i / 2] = x[i] > 0 ? 1 : 2; });
  // expected-error@+1 {{'y'}}
  ferry::offload(n, [&](int i) { y[std::atomic_ref(at).fetch_sub(1)] = i; });
#ifdef KEEPS_ORDER
  // expected-error@+2 {{'sum'}}
#endif
  ferry::offload(n, [&](int i) { sum += static_cast<float>(x[i]); });
}
