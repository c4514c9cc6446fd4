#include "links.hpp"

template <bool O> void Elsewhere<O>::multiply(int n, const double* x, const double* y, double* to) {
  loop<O>(n, [=](int i) { to[i] = x[i] * y[i]; });
}

template <bool O> void Elsewhere<O>::gather(int n, const int* list, const double* x, double* to) {
  loop<O>(n, [=](int i) { to[i] = x[list[i]]; });
}

template <bool O> void Elsewhere<O>::clip(int n, double* x) {
  loop<O>(n, [=](int i) {
    if (x[i] > 0.6)
      x[i] = 0.6 + ((x[i] - 0.6) / 8);
  });
}

template <bool O> void Elsewhere<O>::narrow(int n, const double* x, float* to) {
  loop<O>(n, [=](int i) { to[i] = static_cast<float>(x[i]); });
}

template <bool O> void Elsewhere<O>::push(int n, const float* force, Particle* particles) {
  loop<O>(n, [=](int i) { particles[i].speed += force[i] / particles[i].mass; });
}

template <bool O> void Elsewhere<O>::mark(int n, const double* x, char* to) {
  loop<O>(n, [=](int i) { to[i] = static_cast<char>((i % 5) + (x[i] > 100 ? 1 : 0)); });
}

template struct Elsewhere<true>;
template struct Elsewhere<false>;
