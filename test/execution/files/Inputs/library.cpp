#include "model.hpp"

namespace {
const int* watched = nullptr; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
} // namespace

void watch(const int* value) { watched = value; }
int look() { return *watched; }
void call_back(void (*function)(State&), State& state) { function(state); }
int replaceable(const State& state) { return state.u[1]; }
