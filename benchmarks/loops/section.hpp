// The section of ferry-bench that times plain loops beside the best that an expert would write or call.
#pragma once

#include "timing.hpp"

#include <string_view>

namespace loops {

struct Report {
  std::function<bool(std::string_view kernel, std::string_view size)> wants;
  /// Gets the fastest expert's time, if there are experts, and then Ferry's.
  std::function<void(std::string_view kernel, std::string_view size, const std::vector<Measurement>&)> print;
  bool with_candidates = false; ///< Adds the rough time of every expert that was tried.
};

/// Checks and times the rows that `report` wants. If some fail, it throws once the others are done.
void time_all(const Report& report);

/// Throws unless Ferry and every expert compute what the serial loops do, at small sizes.
void check_all();

} // namespace loops
