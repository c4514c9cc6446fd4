// What an instruction does to a wave, and the functions that work that out from its assembly.
#pragma once

#include "gpu/wave.hpp"

#include <functional>

namespace emulator {

using Operation = std::function<void(Wave&)>;

// Each of these knows one family of instructions, and returns nothing for any other. It takes the modifiers that it
// knows, and leaves as operands just the registers that must be ready before the instruction runs.
Operation bind_control(Assembly& assembly);
Operation bind_scalar(Assembly& assembly);
Operation bind_vector(Assembly& assembly);
Operation bind_cross_lane(Assembly& assembly);
Operation bind_matrices(Assembly& assembly);
Operation bind_access(Assembly& assembly);

} // namespace emulator
