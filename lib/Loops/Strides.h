// Writes an address as a polynomial in indices, rounds and whatever else it depends on, so that its strides show.
//
// Subscripts wrap, and mix 32 with 64 bits. Modulo 2^32 none of that matters, so addresses are taken modulo 2^32.
// Two that differ in that sense differ in fact.
#pragma once

#include "Kernel/Arguments.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

#include <map>

namespace ferry {

struct Polynomial {
  using Product = llvm::SmallVector<unsigned, 2>; ///< The numbers of its factors, in rising order.
  std::map<Product, int64_t> Terms;               ///< No coefficient is 0.

  static Polynomial of(int64_t Constant, Product Factors = {});
  Polynomial operator+(const Polynomial &Other) const;
  Polynomial operator*(const Polynomial &Other) const;
  Polynomial operator-(const Polynomial &Other) const { return *this + (Other * of(-1)); }
  bool operator==(const Polynomial &) const = default;
  bool operator<(const Polynomial &Other) const { return Terms < Other.Terms; }

  [[nodiscard]] std::optional<int64_t> constant() const;
  [[nodiscard]] bool isMultipleOf(uint64_t PowerOfTwo) const {
    return llvm::all_of(Terms, [&](const auto &Term) { return (Term.second & (PowerOfTwo - 1)) == 0; });
  }
  /// Whether two accesses of those sizes cannot overlap if this is the first one's address less the second's.
  [[nodiscard]] bool keepsApart(uint64_t FirstSize, uint64_t SecondSize) const;
};

class Strides {
public:
  /// With `IsExact`, a polynomial has all the bits of its value, and so ends at each change of width.
  explicit Strides(const KernelArguments &Arguments, bool IsExact = false) : Arguments(Arguments), IsExact(IsExact) {}

  Polynomial of(llvm::Value *V);
  [[nodiscard]] llvm::Value *factor(unsigned Number) const { return Factors[Number]; }

  /// Computes an exact polynomial. Its factors must be available at the builder's place.
  llvm::Value *compute(const Polynomial &P, llvm::Type *Result, llvm::IRBuilderBase &Builder) const;

  /// A polynomial as `Rest + Stride * x`, where neither part depends on x.
  struct Line {
    Polynomial Stride, Rest;
  };
  /// Here x is the round of a loop. The rounds of the loops inside it count as unknowns of their own.
  std::optional<Line> along(const Polynomial &P, const llvm::Loop &L);
  /// Here x is the index of a dimension.
  std::optional<Line> along(const Polynomial &P, unsigned Dimension);

private:
  Polynomial expand(llvm::Value *V);
  [[nodiscard]] std::optional<Line> split(const Polynomial &P, llvm::function_ref<bool(llvm::Value *)> IsVariable,
                                          llvm::function_ref<bool(llvm::Value *)> Varies) const;

  const KernelArguments &Arguments;
  bool IsExact;
  std::vector<llvm::Value *> Factors;
  llvm::DenseMap<llvm::Value *, Polynomial> Known;
};

/// Whether a value may depend on the index of a dimension, or differ between the rounds of a loop.
bool variesWith(llvm::Value *V, unsigned Dimension);
bool variesIn(llvm::Value *V, const llvm::Loop &L);

} // namespace ferry
