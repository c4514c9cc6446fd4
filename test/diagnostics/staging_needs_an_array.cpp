// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <map>

void stage(std::map<int, int>& table) {
  // expected-error@+1 {{'table' is a 'std::map<int, int>', which cannot move}}
  const auto a = ferry::preload(table);
}
