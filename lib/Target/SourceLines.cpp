#include "Target/SourceLines.h"

#include "Target/Target.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

void placeSourceFiles(Module &M, StringRef Folder, function_ref<std::string(StringRef)> Remap) {
  DebugInfoFinder Found;
  Found.processModule(M);
  SmallPtrSet<DIScope *, 32> Seen;
  const auto Place = [&](DIScope *Scope, unsigned FileOperand) {
    if (const DIFile *Old = Scope->getFile(); Old && Seen.insert(Scope).second)
      Scope->replaceOperandWith(FileOperand, DIFile::get(M.getContext(), Remap(Old->getFilename()), Remap(Folder)));
  };
  for (DICompileUnit *Unit : Found.compile_units())
    Place(Unit, 0);
  for (DISubprogram *Subprogram : Found.subprograms())
    Place(Subprogram, 0);
  for (DIScope *Scope : Found.scopes())
    if (isa<DILexicalBlockBase>(Scope))
      Place(Scope, 0);
}

/// The scheduler creates functions and copies code into them without updating debug scopes, which LLVM's verifier would
/// refuse. This gives a function a scope of its own if it has none, and presents copied code as inlined into it.
static void adoptLocations(Function &F, DIBuilder &Builder, DIFile *File, SmallPtrSetImpl<DISubprogram *> &Taken) {
  LLVMContext &Context = F.getContext();
  if (!F.getSubprogram() || !Taken.insert(F.getSubprogram()).second)
    F.setSubprogram(Builder.createFunction(File, F.getName(), "", File, 0,
                                           Builder.createSubroutineType(Builder.getOrCreateTypeArray({})), 0,
                                           DINode::FlagArtificial, DISubprogram::SPFlagDefinition));
  DILocation *Nowhere = DILocation::get(Context, 0, 0, F.getSubprogram());
  DenseMap<const MDNode *, MDNode *> Cache;
  const auto Adopt = [&](DILocation *Location) -> DILocation * {
    if (Location->getInlinedAtScope()->getSubprogram() == F.getSubprogram())
      return Location;
    return DILocation::get(Context, Location->getLine(), Location->getColumn(), Location->getScope(),
                           DebugLoc::appendInlinedAt(Location, Nowhere, Context, Cache));
  };
  for (Instruction &I : instructions(F)) {
    if (DILocation *Location = I.getDebugLoc())
      I.setDebugLoc(Adopt(Location));
    else if (isa<CallBase>(I))
      I.setDebugLoc(Nowhere);
    updateLoopMetadataDebugLocations(
        I, [&](Metadata *Operand) { return isa<DILocation>(Operand) ? Adopt(cast<DILocation>(Operand)) : Operand; });
  }
}

void completeSourceLines(Module &M) {
  NamedMDNode *Units = M.getNamedMetadata("llvm.dbg.cu");
  if (!Units || Units->getNumOperands() == 0)
    return;
  DebugInfoFinder Found;
  Found.processModule(M);
  DIFile *File = cast<DICompileUnit>(Units->getOperand(0))->getFile();
  Units->clearOperands();

  DIBuilder Builder(M);
  DICompileUnit *Unit = Builder.createCompileUnit(
      DISourceLanguageName(dwarf::DW_LANG_C_plus_plus_14), File, "Ferry", /*isOptimized=*/true, "", 0, "",
      targetOf(M).traits().HasOnlyLineDirectives ? DICompileUnit::DebugDirectivesOnly : DICompileUnit::LineTablesOnly);
  for (DISubprogram *Subprogram : Found.subprograms())
    if (Subprogram->isDefinition())
      Subprogram->replaceUnit(Unit);
  SmallPtrSet<DISubprogram *, 32> Taken;
  for (Function &F : M)
    if (!F.isDeclaration())
      adoptLocations(F, Builder, File, Taken);
  Builder.finalize();
}

} // namespace ferry
