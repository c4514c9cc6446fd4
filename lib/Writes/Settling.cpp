#include "Writes/Settling.h"

#include "Writes/Sides.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {
namespace {

/// What follows if a load gives one constant.
class Supposition {
public:
  Supposition(LoadInst &Old, bool Settled, const ControlFlow &Flow)
      : Flow(Flow), Settled(Settled), Kept(ConstantInt::get(Old.getType(), Settled)) {
    Known[&Old] = Kept;
  }

  SmallVector<StoreInst *> stores() {
    for (size_t Next = 0; Next < Known.size(); ++Next) { // NOLINT(modernize-loop-convert): the map grows.
      const auto [V, Number] = Known.begin()[static_cast<ptrdiff_t>(Next)];
      for (User *U : V->users()) {
        auto &I = *cast<Instruction>(U);
        if (auto *Store = dyn_cast<StoreInst>(&I); Store && Number == Kept)
          Stores.push_back(Store);
        else if (!follows(I, *Number) && !keepsTruth(I))
          return {};
      }
    }
    return Stores;
  }

private:
  /// Notes that `V` equals `Result`. Returns false unless that is a constant, and the only one for `V`.
  bool learn(Value *V, Value *Result) {
    auto *Number = dyn_cast_or_null<Constant>(Known.contains(Result) ? Known[Result] : Result);
    return Number && Known.insert({V, Number}).first->second == Number;
  }

  /// Whether the branch, under that condition, skips nothing but stores of the old value.
  bool skipsOnlyStores(BranchInst &Branch, bool Condition) {
    const std::optional<Side> Skipped = sideOf(Branch, Condition ? 1 : 0, Flow);
    const std::optional<SmallVector<StoreInst *>> Skips = Skipped ? storesOn(*Skipped) : std::nullopt;
    if (!Skipped || !Skips || Skipped->Join != Branch.getSuccessor(Condition ? 0 : 1))
      return false;
    append_range(Stores, *Skips);
    const auto IsOnTheWay = [&](BasicBlock *From) {
      return From == Branch.getParent() || is_contained(Skipped->Blocks, From);
    };
    return all_of(*Skips, [&](StoreInst *Store) { return Store->getValueOperand() == Kept; }) &&
           all_of(Skipped->Join->phis(), [&](PHINode &Phi) {
             return all_of(Phi.blocks(), IsOnTheWay) && learn(&Phi, Phi.getIncomingValueForBlock(Branch.getParent()));
           });
  }

  /// Whether what `I` does follows from the known values, of which its operand `Number` is one.
  bool follows(Instruction &I, Constant &Number) {
    if (auto *Branch = dyn_cast<BranchInst>(&I))
      return skipsOnlyStores(*Branch, Number.isOneValue());
    if (isa<PHINode>(I))
      return Known.contains(&I);
    const auto Operands = map_to_vector(
        I.operand_values(), [&](Value *Operand) { return Known.contains(Operand) ? Known[Operand] : Operand; });
    return learn(&I, simplifyInstructionWithOperands(&I, Operands, I.getDataLayout()));
  }

  /// `flag |= x` widens the flag, and tests the result against zero. That is true whatever `x` is.
  bool keepsTruth(Instruction &I) {
    using namespace PatternMatch;
    if (!Settled || I.getOpcode() != Instruction::Or || !I.hasOneUse() ||
        !match(I.user_back(), m_SpecificICmp(CmpInst::ICMP_NE, m_Value(), m_Zero())) ||
        none_of(I.operand_values(), [&](Value *V) { return Known.contains(V) && Known[V]->isOneValue(); }))
      return false;
    Known[I.user_back()] = ConstantInt::getTrue(I.getContext());
    return true;
  }

  const ControlFlow &Flow;
  bool Settled;
  Constant *Kept;
  MapVector<Value *, Constant *> Known;
  SmallVector<StoreInst *> Stores;
};

} // namespace

SmallVector<StoreInst *> storesIfSettledBy(LoadInst &Old, bool Settled, const ControlFlow &Flow) {
  return Supposition(Old, Settled, Flow).stores();
}

} // namespace ferry
