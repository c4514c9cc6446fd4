// Spells the values of an enumeration as its source does, so that dumps need no lists of names to keep up to date.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <utility>

namespace ferry {

/// Compilers end this function's full name with "Value = ferry::abi::Op::add]", or with a cast and a number if the
/// value has no name. The result is then empty.
template <auto Value> llvm::StringRef enumeratorName() {
  const llvm::StringRef Spelling = llvm::StringRef(__PRETTY_FUNCTION__).split("Value = ").second.split(']').first;
  return Spelling.starts_with('(') ? "" : Spelling.rsplit("::").second;
}

/// The names of the values 0, 1, 2 and so on. The list ends with empty ones.
template <class Enum> const auto &enumeratorNames() {
  constexpr size_t MostValues = 40;
  static const auto Names = []<size_t... Number>(std::index_sequence<Number...>) {
    return std::array{enumeratorName<static_cast<Enum>(Number)>()...};
  }(std::make_index_sequence<MostValues>());
  assert(Names.back().empty() && "the enumeration has outgrown `MostValues`");
  return Names;
}

template <class Enum> llvm::StringRef nameOf(Enum Value) {
  return enumeratorNames<Enum>().at(static_cast<size_t>(Value));
}

} // namespace ferry
