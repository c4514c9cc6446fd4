// Splits a piece of the user's code into its shape and the constants that are written in it.
//
// Two passes may see two versions of one function, macro or type. Versions of different shapes, such as code for a
// vector unit and its fallback, are taken for two ways to the same result. Versions of the same shape, such as `x * 8`
// and `x * 4`, differ only in a constant, and so cannot give the same result.
#pragma once

#include "DeviceParse/UserCode.h"

#include "llvm/ADT/Hashing.h"

namespace ferry {

struct Outline {
  /// A literal, an arithmetic type or a member's position.
  struct Constant {
    std::string Text;
    clang::SourceRange Where;
    bool IsInLambda;
  };

  llvm::hash_code Shape = 0;
  std::vector<Constant> Constants; ///< Outlines of the same shape have the same number of these.
};

/// `D` must be a definition. A class's outline has the constants of its data members, and not those of its functions.
Outline outlineOf(const clang::Decl &D, const UserCode &User);
Outline outlineOf(const clang::Expr &E, const UserCode &User);

} // namespace ferry
