#include "Dump/Listing.h"

#include "Dump/EnumNames.h"
#include "Dump/SummaryListing.h"
#include "Memory/Accesses.h"

#include "llvm/IR/AssemblyAnnotationWriter.h"
#include "llvm/Support/FormattedStream.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

static void listLeaf(raw_ostream &Out, const KernelSignature &Signature, const abi::Leaf &Leaf) {
  Out << Signature.spell(Leaf.name)
      << (Leaf.is_pointer ? ", a pointer" : ", elements of " + std::to_string(Leaf.element_size) + " bytes")
      << (Leaf.is_arena ? ", arena" : "") << (Leaf.is_level() ? ", a level of " + nameOf(Leaf.level.rows).str() : "")
      << (Leaf.level.is_linked ? ", linked" : "")
      << (Leaf.accessed && !Leaf.is_only_followed ? "" : ", stays on the host") << (Leaf.read ? ", read" : "")
      << (Leaf.written ? ", written" : "");
}

static void listFault(raw_ostream &Out, const KernelSignature &Signature, const abi::FaultSite &Site) {
  Out << nameOf(Site.kind);
  if (!Site.array.is_empty())
    Out << " in " << Signature.spell(Site.array);
  if (!Site.text.empty())
    (Out << " \"").write_escaped(Site.text) << '"';
  if (Site.line != 0)
    Out << ", line " << Site.line;
}

void listRecords(raw_ostream &Out, const Kernel &K) {
  const auto ListEach = [&](StringRef Noun, const auto &Items, const auto &List) {
    for (const auto &[Number, Item] : enumerate(Items)) {
      Out << "; " << Noun << ' ' << Number << ": ";
      List(Item);
      Out << '\n';
    }
  };
  ListEach("helper", K.Code.Helpers, [&](const Function *F) { Out.write_escaped(F->getName()); });
  ListEach("format", K.Formats.Texts, [&](StringRef Format) { Out.write_escaped(Format); });
  ListEach("leaf", K.Arguments.Leaves, [&](const abi::Leaf &Leaf) { listLeaf(Out, K.Signature, Leaf); });
  ListEach("value", K.Arguments.Values, [&](const LaunchValue &Value) {
    Out << spellValue(Value.Record, K.Arguments.Leaves, K.Signature.ParameterNames);
  });
  ListEach("fault", K.Faults, [&](const abi::FaultSite &Site) { listFault(Out, K.Signature, Site); });
  listSummary(Out, K);
  if (K.PartialBytes != 0)
    Out << "; partial results: " << K.PartialBytes << " bytes for each block\n";
}

void listTargets(raw_ostream &Out, const Kernel &K, PointsTo &Pointers) {
  for (const TracedAccess &Traced : traceAccesses(K.Code, Pointers)) {
    Out << "; " << (Traced.Use.Writes ? "write" : "read") << " of:";
    for (const Pointee &Target : Traced.Targets) {
      const MemoryObject &Object = Pointers.object(Target.Object);
      Out << ' ' << nameOf(Object.TheKind);
      if (Object.Type)
        Out << '(' << (Object.Via ? K.Signature.spell(Object.Name) : "root") << ')';
      Out << '+' << (Target.Offset ? std::to_string(*Target.Offset) : "?");
    }
    Out << '\n';
  }
}

void listSchedule(raw_ostream &Out, const abi::Plan &Plan, const std::vector<std::string> &ParameterNames) {
  Out << "; '" << Plan.name << "' has an argument block of " << Plan.block_size << " bytes\n";
  for (const abi::Value &Value : Plan.values)
    Out << ";   at " << Value.position << ": " << spellValue(Value, Plan.leaves, ParameterNames) << '\n';
  for (const abi::Variant &Variant : Plan.variants) {
    Out << "; variant:";
    auto ListField = [&]<class T>(unsigned /*Number*/, StringRef Name, const T &Field) {
      if constexpr (std::is_enum_v<T>)
        Out << ' ' << Name << '=' << nameOf(Field);
      else if constexpr (!std::same_as<T, abi::Schedule>)
        Out << ' ' << Name << '=' << Field;
    };
    abi::Variant::fields(Variant, ListField);
    Out << '\n';
  }
}

static void endWithLine(raw_ostream &Out, const CallChain &Where) {
  if (const SourceFrame *Frame = userFrame(Where))
    Out << ", line " << Frame->Line;
  Out << '\n';
}

void listVerdicts(raw_ostream &Out, const Findings &Found, ArrayRef<Remark> Remarks) {
  for (const Finding &One : Found.all()) {
    Out << "; refused: " << nameOf(One.Kind);
    for (const std::string &Argument : One.Arguments)
      (Out << " '").write_escaped(Argument) << '\'';
    endWithLine(Out, One.Where);
  }
  for (const Remark &One : Remarks)
    endWithLine(Out << "; remark: " << nameOf(One.TheKind) << " '" << One.Subject << '\'', One.Where);
}

namespace {

/// Says where an instruction comes from, whenever that changes.
class LineAnnotator : public AssemblyAnnotationWriter {
public:
  explicit LineAnnotator(const SourceFiles &Files) : Files(Files) {}

  void emitInstructionAnnot(const Instruction *I, formatted_raw_ostream &Out) override {
    const CallChain Chain = Files.chainOf(*I);
    const SourceFrame *Frame = userFrame(Chain);
    if (Frame && std::exchange(LastLine, Frame->Line) != Frame->Line)
      (Out << "  ; ").write_escaped(sys::path::filename(Frame->File)) << ':' << Frame->Line << '\n';
  }

private:
  const SourceFiles &Files;
  unsigned LastLine = 0;
};

} // namespace

void listForm(raw_ostream &Out, const Form &Shape) {
  Out << "; form " << Shape.Name << ": order=" << interleaved(Shape.Record.order, ",");
  auto ListField = [&]<class T>(unsigned Number, StringRef Name, const T &Field) {
    constexpr unsigned FirstAfterFormulas = 13;
    if constexpr (std::integral<T>)
      if (Number >= FirstAfterFormulas && Field != 0)
        Out << ' ' << Name << '=' << Field;
  };
  abi::Schedule::fields(Shape.Record, ListField);
  if (!Shape.Record.tile.empty())
    Out << " tile=" << interleaved(Shape.Record.tile, "x");
  Out << '\n';
}

void listCode(raw_ostream &Out, const KernelCode &Code, const SourceFiles &Files) {
  for (const Function *F : Code.functions()) {
    LineAnnotator Lines(Files);
    F->print(Out << '\n', &Lines);
  }
}

void listEntries(raw_ostream &Out, const Module &M) {
  const std::unique_ptr<Module> Needed = CloneModule(M);
  ModuleAnalysisManager NoAnalyses;
  GlobalDCEPass().run(*Needed, NoAnalyses);
  Out << *Needed;
}

void listImage(raw_ostream &Out, const Image &Made) {
  Out << "; " << Made.Extension << " image of " << Made.Bytes.size() << " bytes\n";
  if (!is_contained(Made.Bytes, '\0'))
    Out << Made.Bytes;
}

} // namespace ferry
