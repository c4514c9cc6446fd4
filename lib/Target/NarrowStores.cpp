#include "Target/NarrowStores.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ferry {

/// The bits in the register that an operand names, or zero if the operand is a constant.
static unsigned widthOf(StringRef Operand) {
  if (Operand.starts_with("%rd") || Operand.starts_with("%rs"))
    return Operand[2] == 'd' ? 64 : 16;
  return Operand.size() > 2 && Operand.starts_with("%r") && isDigit(Operand[2]) ? 32 : 0;
}

/// The line has the form `st.global.v2.b8 [address], {%r1, %r2};`.
static std::string rewrite(StringRef Line, bool HasHalves) {
  const auto [Start, Rest] = Line.split("], ");
  unsigned Stored = 0;
  if (Start.split('[').first.rtrim().rsplit('.').second.drop_front().getAsInteger(10, Stored))
    return Line.str();

  std::string Narrowing;
  SmallVector<std::string> Operands;
  for (const StringRef Operand : split(Rest.split(';').first.trim("{}"), ", ")) {
    const unsigned Width = widthOf(Operand);
    if (Width <= Stored || (Width == 16 && !HasHalves)) {
      Operands.push_back(Operand.str());
      continue;
    }
    Operands.push_back("narrow" + std::to_string(Operands.size()));
    const unsigned Narrow = std::max(Stored, 16U);
    Narrowing += formatv(".reg .b{0} {1}; ", Narrow, Operands.back());
    Narrowing += Width == 16 ? formatv("and.b16 {0}, {1}, 255; ", Operands.back(), Operand).str()
                             : formatv("cvt.u{0}.u{1} {2}, {3}; ", Narrow, Width, Operands.back(), Operand).str();
  }
  if (Narrowing.empty())
    return Line.str();
  const std::string Values = Operands.size() > 1 ? "{" + join(Operands, ", ") + "}" : Operands.front();
  return ("\t{ " + Narrowing + Start.ltrim() + "], " + Values + "; }").str();
}

std::string withoutNarrowStores(StringRef Ptx) {
  const bool HasHalves = Ptx.contains("f16");
  std::string Result;
  for (const StringRef Line : split(Ptx.rtrim('\n'), '\n'))
    Result +=
        (Line.starts_with("\tst.") && !Line.starts_with("\tst.param") ? rewrite(Line, HasHalves) : Line.str()) + "\n";
  return Result;
}

} // namespace ferry
