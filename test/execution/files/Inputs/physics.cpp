#include "model.hpp"

#include <ferry/ferry.hpp>

void advance(State& state) {
  ferry::offload(state.u.size(), [&](std::size_t i) { state.next[i] = state.u[i] + 1; });
  state.u.swap(state.next);
  ++state.steps;
}

std::unique_ptr<Stepper> make_stepper() {
  struct Explicit : Stepper {
    void step(State& state) override { advance(state); }
  };
  return std::make_unique<Explicit>();
}

std::shared_ptr<void> stage(State& state) { return std::make_shared<ferry::Staged<State>>(ferry::preload_mut(state)); }

unsigned long bytes_sent() { return ferry::stats().bytes_to_device; }
