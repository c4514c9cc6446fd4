// What the plugin learns about a kernel from the AST, before any stage has looked at its code.
#pragma once

#include "Kernel/Layout.h"

#include "ferry/abi/manifest.hpp"
#include "ferry/detail/origin.hpp"

#include <algorithm>
#include <array>
#include <llvm/ADT/Twine.h>

namespace ferry {

/// A variable with static storage that is not a compile-time constant, and that some kernel of the module uses.
struct KernelVariable {
  std::string Symbol, Name;
  /// Its position in the host's table of addresses, or `abi::none` for a constant that kernels compute themselves.
  uint32_t Position = abi::none;
  /// For a function's static variable that is initialised at run time: the position of the flag that says it has been.
  uint32_t Flag = abi::none;
};

/// The symbol of the flag that guards a function's static variable.
inline std::string flagSymbolFor(llvm::StringRef Variable) { return ("_ZGV" + Variable.drop_front(2)).str(); }

/// A class that may be behind a virtual call, as seen through one of its pointers to a virtual table.
struct KernelClass {
  const TypeLayout *Type = nullptr, *HostType = nullptr;
  uint64_t Place = 0;            ///< Where that pointer lies in the class.
  uint32_t Position = abi::none; ///< That of its value on the host, in the host's table of addresses.
  std::string Table;             ///< The symbol of the virtual table,
  uint64_t AddressPoint = 0;     ///< and the byte of it that the pointer points to.
};

/// A function that a pointer from the host may lead to.
struct KernelCallee {
  std::string Symbol;
  uint32_t Position = abi::none; ///< That of its address on the host, in the host's table of addresses.
};

struct KernelSignature {
  std::string Name;
  detail::Origin Origin = detail::Origin::user;
  detail::Devices RunsOn = detail::Devices::all;
  bool IsCalledInPlace = false;        ///< Some call names one array twice.
  bool MayRunInScope = false;          ///< Its file opens a `StreamScope`, so it may get an understudy.
  bool IsUnderstudy = false;           ///< See `abi::Plan::understudy`.
  std::vector<abi::IndexType> Indices; ///< One for each dimension.
  std::vector<abi::IndexType> Folded;  ///< See `abi::Plan`.
  std::vector<uint32_t> Team;          ///< The team's size in each dimension, if the kernel takes one.
  /// For each dimension, the largest count that any launch has. It is `INT64_MAX` unless all counts are constants.
  std::array<int64_t, abi::max_rank> MostIndices{};
  std::vector<std::string> ParameterNames; ///< Those after the indices.
  /// The root is the object that the host passes to a launch. It refers to the callable and to each argument.
  /// The two parses each lay it out, and may disagree.
  const TypeLayout *HostRoot = nullptr;
  const TypeLayout *DeviceRoot = nullptr;
  std::vector<KernelVariable> Variables;
  std::vector<KernelClass> Classes;
  std::vector<KernelCallee> Callees;
  /// The table of the addresses of all these, as a record. They are null if there are none.
  const TypeLayout *HostVariables = nullptr;
  const TypeLayout *DeviceVariables = nullptr;

  [[nodiscard]] bool isFerrys() const { return Origin != detail::Origin::user; }
  /// Whether the caller has vouched that the indices are independent.
  [[nodiscard]] bool isVouched() const { return Origin == detail::Origin::standard; }
  /// Whether the proof may guess which part of an array an index keeps to. A correct program can fail the check of
  /// that.
  [[nodiscard]] bool allowsGuesses() const { return !isVouched() && !IsUnderstudy; }

  [[nodiscard]] uint32_t positionOfCallee(llvm::StringRef Symbol) const {
    const auto Found = std::ranges::find(Callees, Symbol, &KernelCallee::Symbol);
    return Found == Callees.end() ? abi::none : Found->Position;
  }

  /// How the kernel's own source would write the name of some data.
  [[nodiscard]] std::string spell(const abi::Name &Data) const { return Data.spell(ParameterNames); }
};

} // namespace ferry
