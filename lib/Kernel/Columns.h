// The `Column` markers, by which a bound kernel reads a level's table (see ferry/abi/levels.hpp).
//
// They stay until a variant is made, because one that assumes regular rows computes the numbers instead.
#pragma once

#include "Kernel/Markers.h"
#include "ferry/abi/levels.hpp"

namespace ferry {

struct ColumnRead {
  uint32_t Leaf;
  abi::Column Which;
  llvm::Value *Table, *Entry;
  llvm::Value *Least = nullptr, *Most = nullptr; ///< The bounds of the column's numbers, if the summary needs them.
  llvm::Value *IfRegular = nullptr;              ///< The result in a regular level, if that is known.

  llvm::Value *create(llvm::IRBuilderBase &Builder) const;
  static ColumnRead of(const llvm::Value &Call);
};

/// Replaces the markers by loads, or by what they yield if the rows are regular.
void lowerColumns(llvm::Function &F, bool AreRegular);

/// Whether a variant would gain by assuming regular rows.
bool gainsByRegularRows(const llvm::Function &F);

} // namespace ferry
