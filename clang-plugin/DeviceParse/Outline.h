// Splits a piece of the user's code into its shape and the constants that are written in it.
//
// Two passes may see two versions of one function, macro or type. If these have one shape, they are not two ways to
// one result, as a vector unit's code and its fallback are: they can only be meant as constants.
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
  std::vector<Constant> Constants; ///< Outlines of one shape have equally many.
};

/// Of a class, the constants are those of its data members. Any other declaration must be a definition.
Outline outlineOf(const clang::Decl &D, const UserCode &User);
Outline outlineOf(const clang::Expr &E, const UserCode &User);

} // namespace ferry
