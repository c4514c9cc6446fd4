// Reports a constant that has one value on the host and another in a kernel.
//
//     #ifdef __AVX__
//     constexpr int width = 8;    // The host lays out its arrays with this one,
//     #else
//     constexpr int width = 4;    // and a kernel would read them with this one.
//     #endif
//
// The passes differ in their predefined macros, which is how this comes about. Giving the kernel the host's value would
// not do, since the same conditional may also select the code that goes with the value.
#pragma once

#include "DeviceParse/Choices.h"
#include "DeviceParse/Outline.h"
#include "DeviceParse/Uses.h"
#include "Reporter.h"

#include <unordered_map>

namespace ferry {

/// Finds uses of constants by keys that are the same in every pass: the place where each is written, and the name of a
/// global or a macro.
class ConstantIndex {
public:
  ConstantIndex(Uses Found, const clang::ASTContext &Context);

  [[nodiscard]] llvm::ArrayRef<const ConstantUse *> find(size_t Key) const;

  const Uses Walked;

private:
  std::unordered_map<size_t, llvm::SmallVector<const ConstantUse *, 1>> ByKey;
};

/// The host's side of the comparison, which serves every device pass.
class HostConstants {
public:
  HostConstants(llvm::ArrayRef<Site> Sites, clang::ASTContext &Host)
      : Sites(Sites), User(Host, Host), Kernels(usesOfKernels(Sites, {}, User), Host) {}

  [[nodiscard]] const Uses &ofKernels() const { return Kernels.Walked; }

  /// Reports at most one constant for each kernel: one whose value differs, that host code uses too, and that does not
  /// come from chosen source (see Choices.h). `TargetName` is for the message.
  void compare(const Uses &Device, const UserCode &OnDevice, const Choices &Chosen, llvm::StringRef TargetName,
               Reporter &Report);

private:
  /// What the code outside kernels uses. Few files need that, so it is found on demand.
  const ConstantIndex &hostCode();
  bool isUsedByHost(const clang::Decl &D);
  bool isUsedByHost(const ConstantUse &Use);
  bool isUsedByHost(const Outline::Constant &Written, const clang::Decl &Owner);
  /// The notes show where the host defines `Subject`, if there is one, and which kernel and launch lead to `Owner`.
  [[nodiscard]] std::vector<Note> notesFor(const clang::Decl *Subject, const clang::Decl *Owner) const;

  struct Comparison;
  struct Version;
  /// Compares what the passes evaluate each constant expression to.
  void compareValues(Comparison &With);
  /// Compares the literals and types that are written in definitions of the same shape (see Outline.h).
  void compareVersions(Comparison &With);
  void compareVersion(Comparison &With, const Version &Device, llvm::ArrayRef<Version> Twins, llvm::StringRef Name);

  llvm::ArrayRef<Site> Sites;
  UserCode User;
  ConstantIndex Kernels;
  std::optional<ConstantIndex> HostCode;
};

} // namespace ferry
