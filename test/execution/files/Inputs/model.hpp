// A program in four files. Only physics.cpp launches, and library.cpp is built without the plugin.
#pragma once

#include <functional>
#include <memory>
#include <vector>

struct State {
  std::vector<int> u, next;
  int steps = 0;
};

struct Stepper {
  virtual ~Stepper() = default;
  virtual void step(State& state) = 0;
};

// physics.cpp
void advance(State& state);
std::unique_ptr<Stepper> make_stepper();
std::shared_ptr<void> stage(State& state);
/// The bytes that have gone to the device.
unsigned long bytes_sent();

// output.cpp
int probe(const State& state, int at);
void write_log(const State& state, const char* path);
void repeat(int times, const std::function<void()>& work);
void fail_after_a_step(State& state);
int replaceable(const State& state);

// library.cpp
void watch(const int* value);
int look();
void call_back(void (*function)(State&), State& state);
