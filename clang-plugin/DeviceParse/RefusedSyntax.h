// Carries from the AST into the IR the constructs that kernels may not use but that the IR does not show.
#pragma once

#include "DeviceParse/UserCode.h"

namespace clang {
class CodeGenerator;
}

namespace ferry {

/// A `try`, a virtual call or a `long double` may leave no trace in the IR. This marks each of the user's functions
/// that has one, so that a later stage reports it if a kernel calls the function.
void markRefusedSyntax(clang::CodeGenerator &Generator, const UserCode &User);

} // namespace ferry
