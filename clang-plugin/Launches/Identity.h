#pragma once

#include "Launches/Sites.h"

#include <map>
#include <string>

namespace ferry {

/// A translation unit's distinct launches, under keys that are the same in the host's pass and in a device's.
///
/// Mangled names would not do: they number lambdas, so one that is only in one pass shifts the rest. These keys use
/// the places in the source instead. Launches share a key only if one piece of text is included twice.
std::map<std::string, std::vector<Launch>> identifyLaunches(llvm::ArrayRef<Site> Sites);

/// Such a key for a variable, a function or a class.
std::string keyOf(const clang::NamedDecl &Named);

} // namespace ferry
