#include "Proof/FaultSites.h"

#include "Kernel/Checks.h"
#include "Kernel/Columns.h"

using namespace llvm;

namespace ferry {

using abi::FaultKind;

/// Whether a fault is Clang's check of an array's bounds, or an assertion in a library's `operator[]`.
static bool isAboutSubscript(FaultKind Kind, const CallChain &Chain) {
  if (Kind != FaultKind::assertion)
    return Kind == FaultKind::subscript;
  return any_of(ArrayRef(Chain).take_front(2),
                [](const SourceFrame &Frame) { return Frame.InLibrary && Frame.Function == "operator[]"; });
}

static abi::FaultSite siteOf(Fault Found, const CallChain &Chain, const Kernel &K) {
  const KernelArguments &Arguments = K.Arguments;
  if (isAboutSubscript(Found.Kind, Chain)) {
    Found.Kind = Found.hasDetails() ? FaultKind::subscript : FaultKind::address;
    // If the size is that of a leaf, the message can name the array.
    if (const abi::Value *Size = Arguments.valueReadBy(Found.Second); Size && Size->kind == abi::ValueKind::count)
      Found.Leaf = Size->source;
    else if (isMarker(Found.Second, Marker::Column))
      Found.Leaf = ColumnRead::of(*Found.Second).Leaf;
  }
  abi::FaultSite Site{.kind = Found.Kind, .text = constantText(Found.Text).str()};
  if (const SourceFrame *Frame = blamedFrame(Chain, K.Signature.isFerrys())) {
    Site.file = Frame->File;
    Site.line = Frame->Line;
  }
  if (Found.Leaf != abi::none)
    Site.array = Arguments.Leaves[Found.Leaf].name;
  return Site;
}

std::vector<abi::FaultSite> numberFaults(const Kernel &K, const SourceFiles &Files, std::vector<abi::FaultSite> Sites) {
  const KernelCode &Code = K.Code;
  Function *Report = faultReporter(Code.module());
  assert(Report && "every device module has the device library");
  for (Instruction *I : Code.instructions()) {
    if (!isMarker(I, Marker::Fault))
      continue;
    const Fault Found = Fault::of(*cast<CallInst>(I));
    IRBuilder<> Builder(I);
    Builder.CreateCall(Report, {Builder.getInt32(Sites.size()), Found.First, Found.Second});
    Sites.push_back(siteOf(Found, Files.chainOf(*I), K));
    I->eraseFromParent();
  }
  return Sites;
}

} // namespace ferry
