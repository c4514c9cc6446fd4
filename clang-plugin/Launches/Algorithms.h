// The calls of algorithms: which of them cannot be offloaded, and how one is made to run on the host instead.
#pragma once

#include "Launches/Sites.h"
#include "Reporter.h"

namespace ferry {

/// Reports the calls whose arguments Ferry's headers have found unfit.
void checkAlgorithms(llvm::ArrayRef<Site> Sites, Reporter &Report);

/// Warns of the calls with a parallel policy that go to the standard library.
void warnOfLibraryAlgorithms(clang::ASTContext &Context, Reporter &Report);

/// Returns the calls that make the launch, or none unless they may run on the host.
std::vector<OptionalCall> optionalCallsOf(Launch Made, llvm::ArrayRef<Site> Sites);

/// Removes the sites of the calls with these tags, and has their functions return null. Returns whether there are any.
bool sendToHost(const llvm::DenseSet<const void *> &Tags, std::vector<Site> &Sites);

} // namespace ferry
