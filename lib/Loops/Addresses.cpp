#include "Loops/Addresses.h"

#include "Writes/Values.h"

using namespace llvm;

namespace ferry {
namespace {

/// An address as its array's start, plus products of indices with coefficients that are the same for all, plus the
/// rest.
struct Address {
  Instruction *Access;
  Value *Origin = nullptr;
  std::map<Polynomial::Product, Polynomial> Varying;
  Polynomial Uniform;
};

} // namespace

static std::optional<Address> takeApart(const Touch &T, Strides &Terms) {
  Address Parts{.Access = T.I};
  for (const auto &[Factors, Coefficient] : Terms.of(T.Pointer).Terms) {
    Polynomial::Product Same;
    Polynomial::Product Differing;
    for (const unsigned Number : Factors)
      (isUniform(Terms.factor(Number)) ? Same : Differing).push_back(Number);
    if (Factors.size() == 1 && Terms.factor(Factors.front())->getType()->isPointerTy()) {
      Parts.Origin = Terms.factor(Factors.front());
      continue;
    }
    Polynomial &Part = Differing.empty() ? Parts.Uniform : Parts.Varying[Differing];
    Part = Part + Polynomial::of(Coefficient, Same);
  }
  return Parts.Origin && isUniform(Parts.Origin) ? std::optional(Parts) : std::nullopt;
}

void shareAddresses(Draft &D) {
  const Nest Code(D.K, *D.Body);
  std::vector<Address> All;
  Strides Terms(D.K.Arguments, /*IsExact=*/true);
  for (const Touch &T : Code.Touches)
    if (T.Leaf != abi::none && isa<LoadInst, StoreInst>(T.I) && isRegular(T.Pointer))
      if (std::optional<Address> Parts = takeApart(T, Terms))
        All.push_back(std::move(*Parts));

  // The optimiser merges the equal parts of what this writes.
  constexpr long FewestAlike = 3;
  for (const Address &Own : All) {
    if (count_if(All, [&](const Address &Other) { return Other.Varying == Own.Varying; }) < FewestAlike)
      continue;
    IRBuilder<> Builder(Own.Access);
    const auto Compute = [&](const Polynomial &P) { return Terms.compute(P, Builder.getInt64Ty(), Builder); };
    Value *Common = Builder.getInt64(0);
    for (const auto &[Indices, Coefficient] : Own.Varying)
      Common = Builder.CreateAdd(Common, Builder.CreateMul(Compute(Polynomial::of(1, Indices)), Compute(Coefficient)));
    Value *Whole = Builder.CreatePtrAdd(Builder.CreatePtrAdd(Own.Origin, Common), Compute(Own.Uniform));
    // A factor may have come from another access, which need not come before this one.
    Own.Access->setOperand(isa<StoreInst>(Own.Access) ? 1 : 0, recompute(Whole, Builder));
  }
}

} // namespace ferry
