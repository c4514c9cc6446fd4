// Computes a kernel's integers for each member of a team, as far as they are the same in every team and every launch.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Instructions.h"

#include <vector>

namespace ferry {

class MatrixUnits;

/// What is known of one member's integer or address.
struct MemberValue {
  /// A counter of a long loop is known only by a lower bound, and by its remainder under this. That is enough to tell
  /// which of two, three or four buffers it picks. No loop is taken to run until its counter wraps.
  static constexpr uint64_t Period = 12;

  enum class Kind : uint8_t { Unknown, Exact, Counter } Is = Kind::Unknown;
  uint64_t Bits = 0;

  static MemberValue exactly(uint64_t Bits) { return {Kind::Exact, Bits}; }
  [[nodiscard]] bool isExact() const { return Is == Kind::Exact; }
  auto operator<=>(const MemberValue &) const = default;
};

class MemberValues {
public:
  using List = std::vector<MemberValue>; ///< By rank.

  /// Without `Units`, the members' seats are unknown.
  explicit MemberValues(llvm::ArrayRef<uint32_t> Team, const MatrixUnits *Units = nullptr);

  [[nodiscard]] size_t members() const { return Members; }
  /// How far apart the ranks of neighbours in that dimension are.
  [[nodiscard]] size_t strideOf(size_t Dimension) const;
  /// The lists of instructions are unknown until they are set or computed.
  List &of(const llvm::Value *V);
  /// Whether `compute` can make anything of the instruction's operands.
  static bool follows(const llvm::Instruction &I);
  /// Computes the instruction for the members that are active.
  void compute(const llvm::Instruction &I, const std::vector<bool> &Active);

  /// Each global variable gets addresses of its own, from this one on.
  uint64_t addressOf(const llvm::Value *Variable);
  static constexpr uint64_t BetweenVariables = uint64_t{1} << 40;

private:
  [[nodiscard]] std::optional<List> placeInTeam(const llvm::Instruction &I) const;

  llvm::ArrayRef<uint32_t> Team;
  const MatrixUnits *Units;
  size_t Members;
  llvm::DenseMap<const llvm::Value *, std::unique_ptr<List>> Lists;
  llvm::DenseMap<const llvm::Value *, uint64_t> Addresses;
};

} // namespace ferry
