// Lets one source be compiled as serial C++, with -DSERIAL, and for Ferry.
#pragma once

#ifdef SERIAL
template <class Body> void for_each_index(int count, Body body) {
  for (int i = 0; i < count; ++i)
    body(i);
}

template <class Term> double sum_over(int count, Term term) {
  double total = 0;
  for (int i = 0; i < count; ++i)
    total += term(i);
  return total;
}
#else
#include <ferry/ferry.hpp>

template <class Body> void for_each_index(int count, Body body) { ferry::offload(count, body); }

template <class Term> double sum_over(int count, Term term) {
  double total = 0;
  ferry::offload(count, [&](int i, ferry::Sum<double> sum) { sum += term(i); }, total);
  return total;
}
#endif
