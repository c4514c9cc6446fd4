// A draft is a copy of a kernel's body on its way to becoming a form.
#pragma once

#include "Loops/Formulas.h"
#include "Loops/Nest.h"
#include "Loops/Reshape.h"

namespace ferry {

/// A schedule, or what stands in the way of one.
struct Note {
  Remark::Kind Kind;
  uint32_t Leaf = abi::none;
};

/// What all the drafts of one kernel share.
struct Workshop {
  Kernel &K;
  ReshapeRules Rules;
  FormulaWriter &Math;
  const SourceFiles &Files;
  std::vector<Remark> Remarks;

  void tell(Note What, const llvm::Loop *About = nullptr);
  void tellSchedule(Remark::Kind Which, const llvm::Loop *About, const llvm::Value *IsLegal);
};

struct Draft {
  /// Takes over the function, and erases it in the end unless a form uses it.
  Draft(Workshop &Shared, llvm::Function *Body);
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  [[nodiscard]] Draft copy() const { return {*this, *Body}; }
  /// Makes this the kernel's next form. The reference lasts until another is added.
  Form &addForm(llvm::StringRef Name, std::optional<abi::Mapping> Mapping = std::nullopt);

  [[nodiscard]] unsigned rank() const { return Order.size(); }
  /// The order in which to number the indices through all dimensions. A reduction that breaks ties needs the serial
  /// one.
  [[nodiscard]] llvm::SmallVector<uint32_t, 3> orderInARow() const;

  // These return formulas.
  [[nodiscard]] llvm::Value *firstOf(unsigned Dimension) const;
  [[nodiscard]] llvm::Value *countOf(unsigned Dimension) const;
  [[nodiscard]] llvm::Value *indices() const;
  /// The polynomial's value from -2^31 to 2^31 - 1, or null unless it follows from launch values alone.
  [[nodiscard]] llvm::Value *valueOf(const Polynomial &P, const Nest &In) const;
  /// The bytes that the launch uses of the largest array that a loop touches.
  [[nodiscard]] llvm::Value *bytesTouchedBy(const llvm::Loop &L, const Nest &In) const;

  Workshop &Shared;
  Kernel &K;
  FormulaWriter &Math;
  llvm::Function *Body;
  llvm::SmallVector<uint32_t, 3> Order;        ///< The dimensions, slowest first.
  llvm::SmallVector<llvm::Value *, 2> Extents; ///< Formulas for the counts of those that were loops.
  llvm::Value *IsLegal;
  llvm::Value *Pays;

private:
  Draft(const Draft &Other, llvm::Function &Original);
};

llvm::Function *copyOf(llvm::Function &F);

} // namespace ferry
