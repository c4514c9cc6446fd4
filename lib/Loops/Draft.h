// A draft is a copy of a kernel's body on its way to becoming a form.
#pragma once

#include "Loops/Formulas.h"
#include "Loops/Nest.h"
#include "Loops/Reshape.h"

namespace ferry {

/// A schedule, or what stands in the way of one.
struct LoopNote {
  Remark::Kind Kind;
  uint32_t Leaf = abi::none;
};

/// What all the drafts of one kernel share.
struct Workshop {
  Kernel &K;
  ReshapeRules Rules;
  FormulaWriter &Math;
  Simplifier &Simplify;
  const SourceFiles &Files;
  std::vector<Remark> Remarks;

  void tell(LoopNote What, const llvm::Loop *About = nullptr);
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

  /// If the loop's guard tests launch values, this rules out the launches that skip it, and makes the test a constant.
  void assumeEntered(const llvm::Loop &L);

  [[nodiscard]] unsigned rank() const { return Order.size(); }
  /// The order in which to number the indices through all dimensions. A reduction that breaks ties needs the serial
  /// one.
  [[nodiscard]] llvm::SmallVector<uint32_t, 3> orderInARow() const;

  // These return formulas.
  [[nodiscard]] llvm::Value *firstOf(unsigned Dimension) const;
  [[nodiscard]] llvm::Value *countOf(unsigned Dimension) const;
  /// How many indices those dimensions have together.
  [[nodiscard]] llvm::Value *countOf(llvm::ArrayRef<uint32_t> Dimensions) const;
  [[nodiscard]] llvm::Value *indices() const { return countOf(Order); }
  /// The polynomial's value from -2^31 to 2^31 - 1, or null unless it follows from launch values alone.
  [[nodiscard]] llvm::Value *valueOf(const Polynomial &P, const Nest &In) const;
  /// The least and the greatest value of a polynomial that may depend on the indices. Both are null if that is unknown.
  [[nodiscard]] std::pair<llvm::Value *, llvm::Value *> rangeOf(Polynomial P, const Nest &In) const;
  /// A bound for a loop's `Last` at all indices, or null. With `Shift`, it is one for their sum, and is 2^32 unless the
  /// shift is never negative.
  [[nodiscard]] llvm::Value *mostOf(const CountedLoop &Counted, const Nest &In, llvm::Value *Shift = nullptr) const;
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
