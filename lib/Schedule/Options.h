// The user's choices for how kernels are scheduled.
#pragma once

#include "Target/Target.h"

namespace ferry {

struct ScheduleOptions {
  bool Reshapes = true;
  bool Fuses = true;
  bool Coarsens = true;
  bool ThinsBarriers = true;
  bool BatchesChecks = true;
  /// Whether the CPU gets a GPU's schedule. That is slow, but lets tests run the schedule where there is no GPU.
  bool UsesGridOnCpu = false;

  /// There are two kinds of schedule. A GPU's lays the indices on a grid of threads. The CPU's own cuts them into a few
  /// tasks, each of which loops over its part.
  [[nodiscard]] bool usesGrid(const Target &For) const { return UsesGridOnCpu || !For.traits().isHost(); }
};

} // namespace ferry
