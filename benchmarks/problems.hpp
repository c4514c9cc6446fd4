// The problems, their inputs, and the serial loops that every variant is checked against.
#pragma once

#include "variant.hpp"

#include <string_view>

struct Problem {
  std::string_view name;
  std::string_view size_name;
  Kernel kernel;
  std::size_t size;
  int repetitions;
  bool waits_each_time = false;
};

std::vector<Problem> problems();
Arrays make_inputs(Kernel kernel, std::size_t size);
void run_serially(Kernel kernel, std::size_t size, Arrays& data);
