// Turns the borrow checker's findings into errors and remarks, with notes that say where the data was staged.
#pragma once

#include "Borrow/Findings.h"
#include "Reporter.h"

#include <set>

namespace ferry::borrow {

/// Tells at most one finding for each line of the source and each staged object.
class Wording final : public FindingReporter {
public:
  Wording(const clang::ASTContext &Context, Reporter &Report) : Context(Context), Report(Report) {}

  void report(const Breach &Found) override;
  void report(const Advice &Given) override;

private:
  /// Notes that this line is told of `Subject`, and returns whether that is the first time.
  bool isNews(clang::SourceLocation Where, const std::string &Subject);

  const clang::ASTContext &Context;
  Reporter &Report;
  std::set<std::tuple<clang::FileID, unsigned, std::string>> Told;
};

} // namespace ferry::borrow
