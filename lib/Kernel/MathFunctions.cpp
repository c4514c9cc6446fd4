#include "Kernel/MathFunctions.h"

#include "llvm/ADT/STLExtras.h"

#include <array>

using namespace llvm;

namespace ferry {

// Clang turns the rest (fabs, floor, fma, sqrt and so on) into intrinsics that every back end knows.
static constexpr auto MathNames = std::to_array<StringLiteral>(
    {"acos",  "acosh",     "asin",   "asinh", "atan",  "atan2", "atanh", "cbrt",  "cos",   "cosh",
     "erf",   "erfc",      "exp",    "exp10", "exp2",  "expm1", "fdim",  "fmod",  "frexp", "hypot",
     "ilogb", "ldexp",     "lgamma", "log",   "log10", "log1p", "log2",  "logb",  "modf",  "nextafter",
     "pow",   "remainder", "remquo", "sin",   "sinh",  "tan",   "tanh",  "tgamma"});

std::optional<MathFunction> mathFunction(StringRef Symbol) {
  for (const StringRef Name : MathNames)
    if (Symbol == Name || (Symbol.ends_with('f') && Symbol.drop_back() == Name))
      return MathFunction{.Name = Name, .IsFloat = Symbol != Name};
  return std::nullopt;
}

Intrinsic::ID mathIntrinsic(StringRef Symbol) {
  Symbol.consume_back("f");
  if (Symbol == "fmin" || Symbol == "fmax")
    return Symbol == "fmin" ? Intrinsic::minnum : Intrinsic::maxnum;
  return is_contained({"ceil", "copysign", "fabs", "floor", "fma", "nearbyint", "rint", "round", "sqrt", "trunc"},
                      Symbol)
             ? Intrinsic::lookupIntrinsicID(("llvm." + Symbol).str())
             : Intrinsic::not_intrinsic;
}

} // namespace ferry
