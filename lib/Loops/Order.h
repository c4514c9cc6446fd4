// Judges how well neighbouring threads' accesses go together, and so which index neighbours should differ in.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// The *cost* of a stride is the memory that a thread touches beyond its neighbour's, in bytes, up to a cache line.
/// `Known` leaves out what only the launch can tell, and takes each such stride for a long one.
struct StrideCost {
  unsigned Known = 0;
  llvm::Value *Formula;

  explicit StrideCost(const Draft &D) : Formula(D.Math.getInt64(0)) {}
  /// Adds the cost of a touch along a loop's rounds, or along a dimension.
  template <class Variable>
  void add(const Draft &D, const Nest &Code, const Touch &T, const Variable &Along, unsigned Weight = 1) {
    if (T.Leaf != abi::none)
      add(D, Code, Code.Offsets.along(Code.Offsets.of(T.Pointer), Along), Weight);
  }

private:
  void add(const Draft &D, const Nest &Code, const std::optional<Strides::Line> &Line, unsigned Weight);
};

/// Whether the last index may not be the best one for that.
bool mayNeedTurning(const Nest &Code);

/// Puts the best index last in the draft's order, and returns whether that has changed it. With `IsAlternative`, the
/// draft pays only if the launch's strides bear that out.
bool chooseOrder(Draft &D, bool IsAlternative);

/// A formula for `abi::Schedule::lead`.
llvm::Value *leadOfRows(const Draft &D);

} // namespace ferry
