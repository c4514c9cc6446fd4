// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <list>

namespace solver {
// expected-error@+1 {{'y' is a 'std::list<float>'}}
[[ferry::kernel]] void first(int, std::list<float>& y) { y.front() = 0; }
} // namespace solver
