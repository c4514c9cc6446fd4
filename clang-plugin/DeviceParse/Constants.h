// Holds the constants in a device pass's kernels against the host's.
//
// The passes differ in their predefined macros, so `#ifdef __SSE2__` can give one name two values. Taking the host's
// value would not do, since the same conditional may also have chosen the code that goes with it.
#pragma once

#include "DeviceParse/Choices.h"
#include "DeviceParse/Outline.h"
#include "DeviceParse/Uses.h"
#include "Reporter.h"

#include <unordered_map>

namespace ferry {

/// The constants of one walk, by keys that are the same in every pass: where each is written, and a global's name.
class ConstantIndex {
public:
  ConstantIndex(Uses Found, const clang::ASTContext &Context);

  [[nodiscard]] llvm::ArrayRef<const ConstantUse *> find(size_t Key) const;

  const Uses Walked;

private:
  std::unordered_map<size_t, llvm::SmallVector<const ConstantUse *, 1>> ByKey;
};

class HostConstants {
public:
  HostConstants(llvm::ArrayRef<Site> Sites, clang::ASTContext &Host)
      : Sites(Sites), User(Host, Host), Kernels(usesOfKernels(Sites, User), Host) {}

  [[nodiscard]] const Uses &ofKernels() const { return Kernels.Walked; }

  /// Reports, for each kernel, a constant that host code uses too, whose value differs, and that nothing has chosen to
  /// differ.
  void compare(llvm::ArrayRef<Site> DeviceSites, const UserCode &OnDevice, const Choices &Chosen,
               llvm::StringRef Family, Reporter &Report);

private:
  /// Few files need this walk.
  const ConstantIndex &hostCode();
  bool isUsedByHost(const clang::Decl &D);
  bool isUsedByHost(const ConstantUse &Use);
  bool isUsedByHost(const Outline::Constant &Written, const clang::Decl &Owner);
  /// Where the host defines a constant, if `Subject` is one, and the launch that leads to `Owner`.
  [[nodiscard]] std::vector<Note> notesFor(const clang::Decl *Subject, const clang::Decl *Owner) const;

  struct Comparison;
  struct Version;
  void compareValues(Comparison &With);
  void compareVersions(Comparison &With);
  void compareVersion(Comparison &With, const Version &Device, llvm::ArrayRef<Version> Twins, llvm::StringRef Name);

  llvm::ArrayRef<Site> Sites;
  UserCode User;
  ConstantIndex Kernels;
  std::optional<ConstantIndex> HostCode;
};

} // namespace ferry
