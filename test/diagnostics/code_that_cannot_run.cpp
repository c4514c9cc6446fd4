// RUN: %verify %s -ferror-limit=0
// RUN: %verify -O3 -ffast-math %s -ferror-limit=0 -fplugin-arg-ferry-arch=gfx90a
#include <ferry/ferry.hpp>

#include <array>
#include <atomic>
#include <cmath>
#include <complex>
#include <cstdarg>
#include <cstdio>
#include <iostream>
#include <memory>

double defined_elsewhere(double);
thread_local double knob = 1;

struct Shape {
  [[nodiscard]] virtual double area() const = 0;
};

double twice(double x) { return 2 * x; }
double thrice(double x) { return 3 * x; }

double first_of(int count, ...) {
  va_list rest;
  va_start(rest, count); // expected-error {{cannot take the arguments of a C-style variadic function [ferry-variadic]}}
  return va_arg(rest, double);
}

struct Scaled {
  // expected-error@+1 {{cannot compute with 'long double'}}
  explicit Scaled(double x) : value(static_cast<double>(x * 1.1L)) {}
  double value;
};

struct Body { double mass; };
struct Planet : Body { double radius; };

void more(std::vector<double>& y, std::vector<std::complex<double>>& z, std::vector<std::array<char, 3>>& odd, const Body& body) {
  ferry::offload(1, [&](int i) { y[i] = first_of(1, 2.0); });
  ferry::offload(2, [&](int i) {
    void* const places[] = {&&skip, &&store}; // expected-error {{cannot take the address of a label [ferry-goto]}}
    goto* places[i];
  store:
    y[i] = 1;
  skip:;
  });
  ferry::offload(1, [&](int i) { y[i] = Scaled(y[i]).value; });
  // expected-error@+1 {{cannot compute with 'long double' or '__float128'}}
  ferry::offload(1, [&](int i) { y[i] = static_cast<double>(static_cast<__float128>(y[i]) / 3); });
  // expected-error@+1 {{atomic operations are limited to aligned objects of 1, 2, 4 or 8 bytes [ferry-atomic]}}
  ferry::offload(1, [&](int i) { y[i] = std::atomic_ref(z[0]).exchange(1).real(); });
  // expected-error@+1 {{atomic operations are limited}}
  ferry::offload(1, [&](int i) { y[i] = std::atomic_ref(odd[0]).load()[1]; });
  // expected-error@+1 {{casts 'body' to a derived class, but Ferry knows only that it is a 'Body' [ferry-address]}}
  ferry::offload(1, [&](int i) { y[i] = static_cast<const Planet&>(body).radius; });
}

void code(std::vector<double>& y, const Shape& shape, double (*chosen)(int), const char (&format)[8]) {
  // expected-error@+1 {{a kernel cannot call 'defined_elsewhere', which has no definition for devices [ferry-host-call]}}
  ferry::offload(1, [&](int i) { y[i] = defined_elsewhere(i); });
  // expected-error@+1 {{a kernel cannot call 'std::ostream::operator<<'}}
  ferry::offload(1, [&](int i) { std::cout << i; });
  // expected-error@+1 {{this virtual call has no target that Ferry knows of [ferry-virtual]}}
  ferry::offload(1, [&](int i) { y[i] = shape.area(); });
  // expected-error@+1 {{this indirect call has no target that Ferry knows of [ferry-function-pointer]}}
  ferry::offload(1, [&](int i) { y[i] = chosen(i); });
  // expected-error@+1 {{cannot compare a function pointer from the host with one that it has chosen itself}}
  ferry::offload(1, [&, given = &twice](int i) { y[i] = (i % 2 == 0 ? twice : thrice) == given; });
  // expected-error@+1 {{a kernel cannot allocate memory in a team [ferry-allocation]}}
  ferry::offload(1, [&](ferry::Team<32> team) { y[team.rank()] = std::vector<double>(y.size())[0]; });
  // expected-error@+1 {{a kernel cannot free 'p', which is the host's [ferry-allocation]}}
  ferry::offload(1, [p = y.data()](int) { delete p; });
  // expected-error@+1 {{a kernel cannot make a new 'shared_ptr' [ferry-allocation]}}
  ferry::offload(1, [&](int i) { y[i] = *std::make_shared<double>(i); });
  // expected-error@+1 {{a kernel cannot use 'knob', which is thread-local}}
  ferry::offload(1, [&](int i) { y[i] = knob; });
  // expected-error@+1 {{a kernel cannot compute with 'long double' or '__float128' [ferry-long-double]}}
  ferry::offload(1, [&](int i) { y[i] = static_cast<double>(y[i] * 1.1L); });
  // expected-error@+1 {{a kernel cannot contain inline assembly [ferry-assembly]}}
  ferry::offload(1, [](int) { asm volatile("pause"); });
  // expected-error@+1 {{the format of this 'printf' is not a constant [ferry-printf]}}
  ferry::offload(1, [&](int i) { std::printf(format, i); });

  ferry::offload(1, [&](int i) {
    try { // expected-error {{a kernel cannot catch exceptions [ferry-try]}}
      y[i] = 1;
    } catch (...) {
    }
  });
  ferry::offload(1, [&](int i) {
    std::array<double, 100'000> scratch{}; // expected-error {{its local variables take more than 120 KiB [ferry-limit]}}
    y[i] = scratch[i];
  });
}
