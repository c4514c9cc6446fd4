// Lets an operation be a function, as in `ferry::inclusive_scan(x, y, larger)`, where C++ passes only a pointer.
#pragma once

namespace clang {
class Sema;
} // namespace clang

namespace ferry {

/// Gives each `ferry::detail::with_target` the functions that its pointer may come from, which instantiates their
/// launches. Every pass calls this before it looks for those. The header checks the pointer at run time, so a function
/// that is missed here is an error there, and never a wrong result.
void instantiateNamedOperations(clang::Sema &Semantics);

} // namespace ferry
