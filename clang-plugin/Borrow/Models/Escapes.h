// What happens to an object that *escapes*: one that is handed to code which the checker does not follow, such as a
// kernel or a function of another file. That is never an error, but the checker must forget what the code may change.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

/// How much the code that gets the object may do.
enum class Trust : uint8_t {
  Kernel,       ///< It may change numbers, but no size, address or handle.
  KeepsHandles, ///< It is held to the same, but runs on the host.
  MayRelease,   ///< It may change anything that is not const, and release any handle.
};

/// Lets an argument escape, with what it points to.
void escape(const Machine &M, const Operand &Argument, Trust Level);
/// Lets the objects at an address escape, with what they point to, as through a reference that is not const.
void escapeAt(const Machine &M, const Value &Address, Trust Level);

} // namespace ferry::borrow
