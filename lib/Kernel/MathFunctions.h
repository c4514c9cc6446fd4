// The functions of <cmath> that a device's math library supplies.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace ferry {

struct MathFunction {
  llvm::StringRef Name; ///< C's name for the `double` version.
  bool IsFloat;
};

std::optional<MathFunction> mathFunction(llvm::StringRef Symbol);

} // namespace ferry
