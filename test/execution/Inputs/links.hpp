// Small loops of many kinds, in two files, of which random programs are made. `O` says whether a loop is offloaded.
#pragma once

#include "loop.hpp"

struct Particle {
  float mass, speed;
};

template <bool O> struct Elsewhere {
  static void multiply(int n, const double* x, const double* y, double* to);
  static void gather(int n, const int* list, const double* x, double* to);
  static void clip(int n, double* x);
  static void narrow(int n, const double* x, float* to);
  static void push(int n, const float* force, Particle* particles);
  static void mark(int n, const double* x, char* to);
};
