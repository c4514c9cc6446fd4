// A second compilation for the host, inside the first one, which only looks at the source.
#pragma once

#include <memory>

namespace clang {
class CompilerInstance;
}

namespace ferry {

/// Returns a compiler with the host's settings. It reports nothing, writes no dependencies, and runs no plugin.
std::unique_ptr<clang::CompilerInstance> sideParseOf(clang::CompilerInstance &Host);

bool isSideParse(const clang::CompilerInstance &Instance);

} // namespace ferry
