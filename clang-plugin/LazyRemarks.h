// Tells at which lines arrays stay on the device, and at which they must come back.
//
// Clang settles whether the host's code has line numbers before it asks any plugin. So the file is compiled once more,
// with them, and the result is thrown away.
#pragma once

namespace clang {
class CompilerInstance;
}

namespace ferry {

void explainLazyTransfers(clang::CompilerInstance &Host);

} // namespace ferry
