#include "Flatten/Faults.h"

#include "Kernel/Markers.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

using abi::FaultKind;

/// The type and the message of the exception that `Allocation` begins, as far as they are constants.
static std::string describeThrow(const CallInst &Allocation) {
  std::string Type = "an exception";
  // GPUs get no type information, so the name comes from the constructor.
  for (const User *U : Allocation.users()) {
    const auto *Call = dyn_cast<CallInst>(U);
    const std::string Callee = Call ? Call->getCalledOperand()->getName().str() : "";
    if (ItaniumPartialDemangler Parts; !Parts.partialDemangle(Callee.c_str()) && Parts.isCtorOrDtor())
      Type = std::unique_ptr<char, decltype(&std::free)>(Parts.getFunctionDeclContextName(nullptr, nullptr), std::free)
                 .get();
  }
  for (const Instruction *I = &Allocation; I; I = I->getNextNode())
    if (const auto *Call = dyn_cast<CallInst>(I))
      for (const Value *Argument : Call->args())
        if (const StringRef Message = constantText(Argument); !Message.empty())
          return Type + ": " + Message.str();
  return Type;
}

/// Clang's numbers for the checks that the device pass asks for (`SanitizerHandler`).
static FaultKind sanitizerFault(uint64_t Handler) {
  constexpr uint64_t DivisionHandler = 3;
  constexpr uint64_t OutOfBoundsHandler = 18;
  if (Handler == DivisionHandler)
    return FaultKind::division;
  return Handler == OutOfBoundsHandler ? FaultKind::subscript : FaultKind::unreachable;
}

static std::optional<Fault> faultOf(CallInst &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    return std::nullopt;
  const auto Text = [&](StringRef Message) { return IRBuilder<>(&Call).CreateGlobalString(Message); };

  if (Callee->getIntrinsicID() == Intrinsic::ubsantrap)
    return Fault{.Kind = sanitizerFault(constantArgument(&Call, 0))};
  if (Callee->getIntrinsicID() == Intrinsic::trap || Callee->getIntrinsicID() == Intrinsic::debugtrap) {
    // libc++'s assertions keep their text in the name of a made-up frame.
    const DILocation *Location = Call.getDebugLoc();
    const StringRef Frame = Location ? Location->getScope()->getSubprogram()->getName() : "";
    const StringRef Assertion = Frame.split("libc++ Hardening assertion ").second;
    return Assertion.empty() ? Fault{.Kind = FaultKind::abort}
                             : Fault{.Kind = FaultKind::assertion, .Text = Text(Assertion.split(" failed: ").first)};
  }

  const StringRef Name = Callee->getName();
  if (Name == "ferry_subscript_fault")
    return Fault{.Kind = FaultKind::subscript, .First = Call.getArgOperand(0), .Second = Call.getArgOperand(1)};
  if (Name == "__assert_fail")
    return Fault{.Kind = FaultKind::assertion, .Text = Call.getArgOperand(0)};
  if (Name.starts_with("_ZSt21__glibcxx_assert_fail"))
    return Fault{.Kind = FaultKind::assertion, .Text = Call.getArgOperand(3)};
  if (Name == "abort" || Name == "_ZSt9terminatev" || Name.contains("__libcpp_verbose_abort"))
    return Fault{.Kind = FaultKind::abort};
  if (is_contained({"exit", "_exit", "_Exit", "quick_exit"}, Name) && Callee->isDeclaration() && Call.arg_size() == 1)
    return Fault{.Kind = FaultKind::exit, .First = Call.getArgOperand(0)};
  if (Name == "__cxa_allocate_exception")
    return Fault{.Kind = FaultKind::exception, .Text = Text(describeThrow(Call))};
  if (Name == "__cxa_rethrow")
    return Fault{.Kind = FaultKind::exception, .Text = Text("an exception")};

  // The standard libraries throw through functions such as std::__throw_length_error(const char*).
  if (Callee->isDeclaration() && Name.starts_with("_ZSt") && Name.contains("__throw_")) {
    const std::string Demangled = demangle(Name);
    StringRef Type = StringRef(Demangled).split("__throw_").second.split('(').first;
    Type.consume_back("_fmt");
    const StringRef Message = Call.arg_empty() ? "" : constantText(Call.getArgOperand(0));
    if (Message.contains("%zu") && Call.arg_size() == 3)
      return Fault{.Kind = FaultKind::subscript, .First = Call.getArgOperand(1), .Second = Call.getArgOperand(2)};
    return Fault{.Kind = FaultKind::exception,
                 .Text = Text(("std::" + Type + (Message.empty() ? "" : ": ") + Message).str())};
  }
  return std::nullopt;
}

/// Makes division by zero a fault. So is the least value divided by -1, which also traps on x86.
static void checkDivision(Instruction &Division) {
  IRBuilder<> Builder(&Division);
  Type *Integer = Division.getType();
  Value *Divisor = Division.getOperand(1);
  Value *Bad = Builder.CreateIsNull(Divisor);
  const auto *Known = dyn_cast<ConstantInt>(Divisor);
  if ((Division.getOpcode() == Instruction::SDiv || Division.getOpcode() == Instruction::SRem) &&
      (!Known || Known->isMinusOne())) {
    Constant *Least = ConstantInt::get(Integer, APInt::getSignedMinValue(Integer->getScalarSizeInBits()));
    Bad = Builder.CreateOr(Bad, Builder.CreateAnd(Builder.CreateICmpEQ(Divisor, Constant::getAllOnesValue(Integer)),
                                                  Builder.CreateICmpEQ(Division.getOperand(0), Least)));
  }
  Fault{.Kind = FaultKind::division}.createIf(Integer->isVectorTy() ? Builder.CreateOrReduce(Bad) : Bad, &Division);
}

/// If a failed test `subscript < size` is the only way to a fault, has the fault report those two numbers.
static void takeDetailsFromCheck(CallInst &Call) {
  using namespace PatternMatch;
  Fault Found = Fault::of(Call);
  const BasicBlock *Tester = Call.getParent()->getSinglePredecessor();
  Value *Condition = nullptr;
  BasicBlock *IfTrue = nullptr;
  BasicBlock *IfFalse = nullptr;
  if (Found.hasDetails() || !Tester || constantText(Found.Text).contains("&&") ||
      !match(Tester->getTerminator(), m_Br(m_Value(Condition), IfTrue, IfFalse)))
    return;
  const bool FailsIfTrue = (IfTrue == Call.getParent()) != match(Condition, m_Not(m_Value(Condition)));
  if (!match(Condition, m_SpecificICmp(FailsIfTrue ? CmpInst::ICMP_UGE : CmpInst::ICMP_ULT, m_Value(Found.First),
                                       m_Value(Found.Second))))
    return;
  IRBuilder<> Builder(&Call);
  Found.create(Builder);
  Call.eraseFromParent();
}

void noteSubscripts(Function &F) {
  if (const DISubprogram *Source = F.getSubprogram(); !Source || Source->getName() != "operator[]")
    return;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isMarker(&I, Marker::Fault) && Fault::of(cast<CallInst>(I)).Kind == FaultKind::assertion)
      takeDetailsFromCheck(cast<CallInst>(I));
}

void markFaults(Function &F) {
  const auto Instructions = [&] { return SmallVector<WeakVH>(make_pointer_range(instructions(F))); };
  for (Value *V : Instructions()) {
    auto *Call = dyn_cast_or_null<CallInst>(V);
    if (const std::optional<Fault> Found = Call ? faultOf(*Call) : std::nullopt) {
      IRBuilder<> Builder(Call);
      CallInst *Marked = Found->create(Builder);
      changeToUnreachable(Call);
      if (Found->Kind == FaultKind::subscript)
        takeDetailsFromCheck(*Marked);
    }
  }
  removeUnreachableBlocks(F);
  for (Value *V : Instructions())
    if (auto *I = cast<Instruction>(V); I->isIntDivRem())
      checkDivision(*I);
}

} // namespace ferry
