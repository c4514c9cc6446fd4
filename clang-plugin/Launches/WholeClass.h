// Finds the class that a base belongs to in the "curiously recurring" pattern, where the base casts itself to that
// class.
#pragma once

#include "clang/AST/DeclCXX.h"

namespace ferry {

/// The class that a base is known to be a part of, because its template arguments name it, with the base's place there.
/// If there is no such class, or more than one, this returns the base itself.
std::pair<const clang::CXXRecordDecl *, uint64_t> wholeAround(const clang::CXXRecordDecl &Base);

} // namespace ferry
