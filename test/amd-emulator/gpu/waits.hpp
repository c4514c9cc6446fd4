// Follows a wave's counters of unfinished memory instructions.
//
// The emulator does each access at once. A real load fills its registers later, and nothing but `s_waitcnt` holds the
// wave back until then, so the emulator keeps track of the registers that the wave has no right to use yet.
#pragma once

#include "gpu/registers.hpp"

#include <vector>

namespace emulator {

/// The part of the GPU that carries an access out.
enum class Path : u8 {
  vector, ///< Counted by `vmcnt`. Finishes in order.
  lds,    ///< Counted by `lgkmcnt`. Finishes in order.
  scalar, ///< Counted by `lgkmcnt` too. Finishes in any order.
};

class Waits {
public:
  /// Notes an access that will fill those registers. Throws a `Violation` if an earlier load could overwrite them.
  void issue(Path path, const RegisterSet& results);
  /// Waits until each counter is at most the given number.
  void wait(u64 vmcnt, u64 lgkmcnt);
  /// Throws a `Violation` if a load may not have filled one of the registers yet.
  void require_ready(const RegisterSet& used) const {
    if (!loads_.empty() && (pending_ & used).any())
      refuse(pending_ & used);
  }
  void clear() { wait(0, 0); }

private:
  struct Load {
    Path path;
    u64 number; ///< Among the accesses on its path, from 1.
    const RegisterSet* results;
  };

  [[noreturn]] static void refuse(const RegisterSet& early);

  std::array<u64, 3> issued_{};
  std::vector<Load> loads_;
  RegisterSet pending_;
};

} // namespace emulator
