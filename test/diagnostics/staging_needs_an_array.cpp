// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <map>

void stage(std::map<int, int>& table, float* raw) {
  // expected-error@+1 {{'table' is a 'std::map<int, int>', which cannot move}}
  const auto a = ferry::preload(table);
  // expected-error@+1 {{'raw' holds a pointer}}
  const auto b = ferry::preload_mut(raw);
}
