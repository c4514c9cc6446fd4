// The option `stdpar`, as far as the preprocessor goes.
#pragma once

namespace clang {
class CompilerInstance;
}

namespace ferry {

/// Has `#include <execution>` find ferry/stdpar/execution first, in this parse and in those that copy its options. It
/// must be called before the parse starts.
void interposeExecutionHeader(clang::CompilerInstance &Host);

} // namespace ferry
