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
#include "Analysis/Problems.def"
  }
  llvm_unreachable("every problem has a message");
}

unsigned Reporter::errorID(Message Which) {
  const Wording &Entry = Table[static_cast<size_t>(Which)];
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

void Reporter::finding(const Finding &Found, SourceLocation Launch) {
  const SourceFrame *Own = userFrame(Found.Where);
  std::vector<Note> Notes;
  if (Own && Own != &Found.Where.front())
    Notes.push_back({locate(Found.Where.front()), "in the library's '" + Found.Where.front().Function + "'"});
  for (const SourceFrame *Callee = Own; Callee && Callee != &Found.Where.back(); ++Callee)
    if (const SourceFrame &Caller = Callee[1]; !Caller.InLibrary)
      Notes.push_back({locate(Caller), "'" + Callee->Function + "' is called here"});
  Notes.push_back(launchedAt(Launch));

  const SourceLocation Where = Own ? locate(*Own) : SourceLocation();
  std::vector<std::string> Arguments = Found.Arguments;
  Arguments.resize(2);
  error(messageFor(Found.Kind), Where.isValid() ? Where : Launch, Notes, Arguments[0], Arguments[1]);
}

} // namespace ferry
