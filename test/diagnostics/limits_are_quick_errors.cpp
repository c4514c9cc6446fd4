// Without the limits, each of these would take hours or overflow the compiler's stack.
// RUN: timeout 100 %verify %s -DLARGE -Xclang -verify=large
// RUN: timeout 100 %verify %s -DDEEP -Xclang -verify=deep -ftemplate-depth=2000 -Wno-stack-exhausted
// RUN: timeout 100 %verify %s -DNESTED -Xclang -verify=nested
// RUN: timeout 100 %verify %s -DWIDE -Xclang -verify=wide
#include <ferry/ferry.hpp>

#ifdef LARGE
template <int N> double doubling(double x) {
  if constexpr (N == 0)
    return (x * x) + 1;
  else // large-error@+1 {{the kernel is too large: it has more than 400000 instructions once inlined [ferry-limit]}}
    return doubling<N - 1>(doubling<N - 1>(x));
}
void run(std::vector<double>& y) { ferry::offload(9, [&](int i) { y[i] = doubling<40>(y[i]); }); }
#endif

#ifdef DEEP
// deep-note@* {{skipping 9}}
template <int N> double chain(double x) {
  if constexpr (N == 0)
    return x;
  else // deep-error@+1 {{the kernel is too large: calls nest more than 1000 deep}}
    return chain<N - 1>(x);
}
void run(std::vector<double>& y) { ferry::offload(9, [&](int i) { y[i] = chain<1100>(y[i]); }); }
#endif

#ifdef NESTED
// nested-error@+1 {{this type is nested more than 500 deep [ferry-limit]}}
template <int N> struct Shell { Shell<N - 1> inner; int value; };
template <> struct Shell<0> {};
void run(std::vector<Shell<600>>& y) { ferry::offload(9, [&](int i) { y[i].value = i; }); }
#endif

#ifdef WIDE
// wide-error@+1 {{this type has more than 250000 members in all [ferry-limit]}}
template <int N> struct Tree { Tree<N - 1> left, right; int value; };
template <> struct Tree<0> { std::vector<int> leaf; };
void run(Tree<24>& tree) { ferry::offload(1, [&](int) { tree.value = 1; }); }
#endif
