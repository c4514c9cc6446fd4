#include "Reporter.h"

#include "clang/Basic/FileManager.h"
#include "clang/Basic/SourceManager.h"

#include <array>

using namespace clang;

namespace ferry {
namespace {

struct Wording {
  StringRef Tag, Text, WayOut;
};

constexpr std::array Table = {
#define FERRY_ERROR(Name, Tag, Text, WayOut) Wording{Tag, Text, WayOut},
#include "Diagnostics.def"
};

} // namespace

Message messageFor(Problem Kind) {
  switch (Kind) {
#define FERRY_PROBLEM(Name)                                                                                            \
  case Problem::Name:                                                                                                  \
    return Message::Name;
#include "Kernel/Problems.def"
  }
  llvm_unreachable("every problem has a message");
}

SmallVector<SourceLocation, 1> Reporter::blame(SourceLocation Where) {
  if (Optional.empty())
    return {Where};
  SmallVector<SourceLocation, 1> Places;
  for (const OptionalCall &Call : Optional)
    if (Spared.insert(Call.Tag).second)
      Places.push_back(Call.Where);
  return Places;
}

unsigned Reporter::errorID(Message Which) {
  const Wording &Entry = Table[static_cast<size_t>(Which)];
  if (!Optional.empty())
    return Engine.getDiagnosticIDs()->getCustomDiagID(
        DiagnosticIDs::Warning, ("this call runs on the host: " + Entry.Text + " [ferry-stdpar]").str());
  return Engine.getDiagnosticIDs()->getCustomDiagID(DiagnosticIDs::Error,
                                                    (Entry.Text + " [ferry-" + Entry.Tag + "]").str());
}

unsigned Reporter::wayOutID(Message Which) {
  const StringRef WayOut = Table[static_cast<size_t>(Which)].WayOut;
  return WayOut.empty() ? 0 : Engine.getDiagnosticIDs()->getCustomDiagID(DiagnosticIDs::Note, WayOut);
}

void Reporter::note(const Note &N) {
  Engine.Report(N.Where, Engine.getCustomDiagID(DiagnosticsEngine::Note, "%0")) << N.Text;
}

SourceLocation Reporter::locate(const SourceFrame &Frame) {
  SourceManager &Sources = Engine.getSourceManager();
  const OptionalFileEntryRef File = Sources.getFileManager().getOptionalFileRef(Frame.File);
  if (!File || Frame.Line == 0)
    return {};
  return Sources.translateLineCol(Sources.getOrCreateFileID(*File, SrcMgr::C_User), Frame.Line,
                                  std::max(Frame.Column, 1U));
}

void Reporter::remark(const Remark &Told, SourceLocation Launch) {
  // In the order of `Remark::Kind`.
  static constexpr auto Texts = std::to_array<StringRef>({
      "%0 stays on the host: the kernel uses none of its elements",
      "%0 goes to the device, and does not come back: the kernel never writes it",
      "%0 goes to the device and comes back",
      "before each launch, Ferry proves that no two indices collide in %0",
      "the bounds of %0 are checked once, before the launch",
      "the bounds of %0 are checked in the kernel: the subscript depends on data",
      "the bounds of %0 are checked in the kernel: Ferry cannot work out the subscript's range",
      "bounds are checked in the kernel throughout this recursive function",
      "%0 is private to each index, and ends up with the serial loop's last value",
      "%0 is a reduction",
      "%0 is a reduction: its order differs from the serial loop's, but is the same on every run",
      "the updates of %0 are atomic",
      "the updates of %0 are atomic: their order, and so the rounding, can vary from run to run",
      "%0 is a flag: all indices store the same value",
      "each index writes %0 in the slot that the counter gives it, which the kernel checks",
      "each index writes its own row of %0, which the kernel checks",
      "the device checks that indices write distinct elements of %0, whenever what decides that has changed",
      "schedule: one thread runs each index, as it was written",
      "schedule: neighbouring threads take the index that has the unit stride, which is not the last",
      "schedule: this loop becomes one more dimension of the launch",
      "schedule: a group of threads shares the rounds of this loop",
      "schedule: if there are few indices, each nest of loops is shared as one loop",
      "schedule: a short row of %0 stays in registers from one loop to the next",
      "schedule: this loop is tiled through shared memory and registers",
      "schedule: this loop may run on the matrix units",
      "schedule: many indices go through this loop together",
      "schedule: the sum in this loop may be vectorised",
      "schedule: each block updates its own copy of %0, if that is small",
      "schedule: each thread gathers many updates of one element of %0",
      "that schedule runs only if the launch's counts and strides keep the rounds from each other's elements",
      "this loop stays serial: its number of rounds is not known when it starts",
      "this loop stays serial: a round needs a value from the round before, which is no plain sum, minimum or the like",
      "this loop stays serial: the option 'fp' keeps the order of its floating-point sum",
      "this loop stays serial: one round may touch an element of %0 that another writes",
      "this loop stays serial: the order of updates to an atomic, a local array or a shared extreme may matter",
      "this loop stays serial: the kernel prints, is recursive or very long, or may write one of several arrays",
  });
  const SourceFrame *Own = userFrame(Told.Where);
  const std::string Text = (Texts[static_cast<size_t>(Told.TheKind)] + " [ferry-remark]").str();
  Engine.Report(Own ? locate(*Own) : Launch, Engine.getDiagnosticIDs()->getCustomDiagID(DiagnosticIDs::Remark, Text))
      << (Told.Subject.empty() ? "an array" : "'" + Told.Subject + "'");
}

void Reporter::remark(SourceLocation Where, StringRef Text, const Note &Advice) {
  Engine.Report(Where, Engine.getCustomDiagID(DiagnosticsEngine::Remark, "%0 [ferry-remark]")) << Text;
  note(Advice);
}

void Reporter::finding(const Finding &Found, SourceLocation Launch, bool IsFerrys) {
  const SourceFrame *Own = userFrame(Found.Where);
  std::vector<Note> Notes;
  if (Own && Own != &Found.Where.front())
    Notes.push_back({locate(Found.Where.front()), "in the library's '" + Found.Where.front().Function + "'"});
  for (const SourceFrame *Callee = Own; Callee && Callee != &Found.Where.back(); ++Callee)
    if (const SourceFrame &Caller = Callee[1]; !Caller.InLibrary)
      Notes.push_back({locate(Caller), "'" + Callee->Function + "' is called here"});
  if (constexpr long AtEachEnd = 15; std::ssize(Notes) > 3 * AtEachEnd) {
    Notes[AtEachEnd] = {{}, "skipping " + std::to_string(Notes.size() - (2 * AtEachEnd)) + " calls"};
    Notes.erase(Notes.begin() + AtEachEnd + 1, Notes.end() - AtEachEnd);
  }
  if (const SourceFrame *Other = userFrame(Found.Other))
    Notes.push_back({locate(*Other), Found.Kind == Problem::DivergentCollective ? "members may part here"
                                                                                : "the other access is here"});
  Notes.push_back(launchedAt(Launch));

  const SourceFrame *Blamed = blamedFrame(Found.Where, IsFerrys);
  const SourceLocation Where = Blamed ? locate(*Blamed) : SourceLocation();
  std::vector<std::string> Arguments = Found.Arguments;
  Arguments.resize(2);
  error(messageFor(Found.Kind), Where.isValid() ? Where : Launch, Notes, Arguments[0], Arguments[1]);
}

} // namespace ferry
