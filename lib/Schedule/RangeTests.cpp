#include "Schedule/RangeTests.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {
namespace {

/// `Tested < 0 || Tested > Last`, where `Tested` is the sum of `Terms` and `Offset`.
struct RangeTest {
  Value *Tested = nullptr, *Last = nullptr;
  SmallVector<Value *, 4> Terms;
  int64_t Offset = 0;

  static std::optional<RangeTest> of(Value *Condition) {
    using namespace PatternMatch;
    RangeTest Test;
    if (!match(Condition, m_c_Or(m_SpecificICmp(CmpInst::ICMP_SLT, m_Value(Test.Tested), m_Zero()),
                                 m_SpecificICmp(CmpInst::ICMP_SGT, m_Deferred(Test.Tested), m_Value(Test.Last)))) ||
        !Test.Tested->getType()->isIntegerTy(64))
      return std::nullopt;
    Test.add(Test.Tested, /*Depth=*/3);
    sort(Test.Terms);
    return Test;
  }

private:
  /// Constants are kept small, so that the distance between two offsets cannot wrap round.
  void add(Value *Term, unsigned Depth) {
    using namespace PatternMatch;
    Value *Left = nullptr;
    Value *Right = nullptr;
    if (const auto *Number = dyn_cast<ConstantInt>(Term); Number && Number->getValue().isSignedIntN(32)) {
      Offset += Number->getSExtValue();
    } else if (Depth > 0 && match(Term, m_AddLike(m_Value(Left), m_Value(Right)))) {
      add(Left, Depth - 1);
      add(Right, Depth - 1);
    } else {
      Terms.push_back(Term);
    }
  }
};

} // namespace

bool isCoveredBy(Value *Condition, ArrayRef<Value *> Others) {
  const std::optional<RangeTest> Test = RangeTest::of(Condition);
  if (!Test)
    return false;
  bool HasLower = false;
  bool HasHigher = false;
  for (Value *Candidate : Others) {
    const std::optional<RangeTest> Other = RangeTest::of(Candidate);
    if (!Other || Other->Last != Test->Last || Other->Terms != Test->Terms)
      continue;
    HasLower |= Other->Offset < Test->Offset;
    HasHigher |= Other->Offset > Test->Offset;
    if (HasLower && HasHigher)
      return true;
  }
  return false;
}

Value *compareInHalves(Value *Passes, IRBuilderBase &Builder) {
  using namespace PatternMatch;
  Value *Tested = nullptr;
  uint64_t Bound = 0;
  const bool IsLast = match(Passes, m_Not(m_SpecificICmp(CmpInst::ICMP_UGT, m_Value(Tested), m_ConstantInt(Bound))));
  if ((!IsLast && !match(Passes, m_SpecificICmp(CmpInst::ICMP_ULT, m_Value(Tested), m_ConstantInt(Bound)))) ||
      !Tested->getType()->isIntegerTy(64) || Bound >= UINT32_MAX)
    return Passes;
  Type *Half = Builder.getInt32Ty();
  return Builder.CreateAnd(Builder.CreateIsNull(Builder.CreateTrunc(Builder.CreateLShr(Tested, 32), Half)),
                           Builder.CreateICmpULT(Builder.CreateTrunc(Tested, Half), Builder.getInt32(Bound + IsLast)));
}

void compareUnsigned(Function &F) {
  DenseMap<Value *, Value *> Ends;
  for (Instruction &I : instructions(F)) {
    const std::optional<RangeTest> Test = RangeTest::of(&I);
    auto *Last = Test ? dyn_cast<Instruction>(Test->Last) : nullptr;
    const std::optional<BasicBlock::iterator> AfterLast = Last ? Last->getInsertionPointAfterDef() : std::nullopt;
    if (!Test || !AfterLast)
      continue;
    IRBuilder<> Builder((*AfterLast)->getParent(), *AfterLast);
    Value *&End = Ends[Last];
    if (!End)
      End = Builder.CreateAdd(Builder.CreateBinaryIntrinsic(Intrinsic::smax, Last, Builder.getInt64(-1)),
                              Builder.getInt64(1));
    Builder.SetInsertPoint(&I);
    I.replaceAllUsesWith(Builder.CreateICmpUGE(Test->Tested, End));
  }
}

} // namespace ferry
