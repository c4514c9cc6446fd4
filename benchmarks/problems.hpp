// The problems and their inputs.
#pragma once

#include "variant.hpp"

#include <string_view>

struct Problem {
  std::string_view name;
  /// "default" and "large" are the suite's sizes, and "small" is for checking results. The rest say what they are.
  std::string_view size;
  Kernel kernel;
  Index n;
  int repetitions;

  /// One of RAJAPerf's kernels, at one of the suite's sizes.
  [[nodiscard]] bool is_in_suite() const { return kernel < Kernel::gather && (size == "default" || size == "large"); }
};

std::vector<Problem> problems();

/// What a variant writes.
struct Results {
  std::array<std::vector<double>, 2> out;
  Totals totals{};

  /// Equal but for rounding.
  [[nodiscard]] bool matches(const Results& other) const;
};

struct Inputs {
  explicit Inputs(const Problem& problem);

  [[nodiscard]] Arrays with(Results& results) const;

  Index n;
  std::vector<std::vector<double>> in;
  std::vector<Index> indices;
  Results initial;
};
