// Translates a kernel's integer values into the nodes of its summary.
#pragma once

#include "Kernel/ControlFlow.h"
#include "Kernel/Kernel.h"

#include <map>

namespace ferry {

using NodeId = uint32_t;

class Expressions {
public:
  /// Adds nodes and inputs to `Summary`. Equal nodes are made only once.
  Expressions(const KernelArguments &Arguments, const ControlFlow &Flow, bool FollowsOccasionalChanges,
              KernelSummary &Summary)
      : Arguments(Arguments), Flow(Flow), FollowsOccasionalChanges(FollowsOccasionalChanges),
        Nodes(Summary.Record.nodes), Inputs(Summary.Inputs) {}

  /// The node for an integer value. It is opaque if the summary cannot describe the value.
  NodeId of(llvm::Value *V);
  NodeId negation(NodeId Condition);
  NodeId constant(int64_t Number, unsigned Bits) {
    return add({.op = abi::Op::constant, .bits = static_cast<uint8_t>(Bits), .number = Number});
  }
  NodeId equality(NodeId Left, NodeId Right) { return add({.op = abi::Op::eq, .bits = 1, .a = Left, .b = Right}); }
  NodeId both(NodeId Left, NodeId Right) { return binary(abi::Op::bit_and, Left, Right); }
  NodeId either(NodeId Left, NodeId Right) { return binary(abi::Op::bit_or, Left, Right); }
  NodeId counterOf(const llvm::Loop &L) { return unknown(abi::Op::counter, L.getHeader(), L.getHeader(), 64); }
  /// A number of which nothing is known.
  NodeId anything();
  /// Simplifies the offset of an access, by dropping the choices in which the pointer leads into another object. The
  /// access does not happen for those.
  NodeId whereInside(NodeId Offset, unsigned Depth = 0);
  /// For `a < min(b, c)`, the two comparisons that it stands for.
  std::optional<std::array<NodeId, 2>> splitMinimum(NodeId Comparison);

  /// Whether the node may change from one iteration of the loop to the next, other than through the loop's counter.
  [[nodiscard]] bool variesUnpredictably(NodeId Id, const llvm::Loop &L) const;
  /// The first value that the node depends on and the summary cannot describe, if any.
  [[nodiscard]] const llvm::Value *opaqueSource(NodeId Id) const;
  [[nodiscard]] bool variesIn(NodeId Id, const llvm::Loop &L) const;

  /// Lists the node of each value, and the value behind each opaque node and each load.
  void listInto(llvm::DenseMap<const llvm::Value *, NodeId> &ByValue,
                llvm::DenseMap<NodeId, llvm::Value *> &ByNode) const;

private:
  /// What an opaque node or a counter stands for, and where that is computed.
  struct Origin {
    const llvm::Value *Source;
    const llvm::BasicBlock *Block;
  };

  static bool isNumber(const llvm::Value *V) {
    return V->getType()->isIntegerTy() && V->getType()->getIntegerBitWidth() <= 64;
  }

  NodeId add(abi::Node New);
  NodeId unknown(abi::Op Kind, const llvm::Value *Source, const llvm::BasicBlock *Block, unsigned Bits);
  std::optional<NodeId> translate(llvm::Instruction &I);
  std::optional<NodeId> translateCall(llvm::CallInst &Call);
  std::optional<NodeId> translateLoad(llvm::LoadInst &Load);
  std::optional<NodeId> lowWordOf(llvm::Value *Wide, unsigned Depth = 0);
  std::optional<NodeId> translateUseOfWide(llvm::Instruction &I);
  NodeId comparison(llvm::CmpInst::Predicate Predicate, NodeId Left, NodeId Right);
  NodeId binary(abi::Op Kind, NodeId Left, NodeId Right) {
    return add({.op = Kind, .bits = Nodes[Left].bits, .a = Left, .b = Right});
  }
  NodeId choice(NodeId Condition, NodeId IfTrue, NodeId IfFalse);
  std::optional<NodeId> foldChoice(NodeId Id, llvm::Instruction &User, unsigned Depth);
  NodeId narrowed(NodeId Id, unsigned Bits);
  std::optional<NodeId> join(llvm::PHINode &Phi, llvm::ArrayRef<llvm::BasicBlock *> From);
  [[nodiscard]] const Origin *findOrigin(NodeId Id,
                                         llvm::function_ref<bool(const abi::Node &, const Origin &)> Wanted) const;

  // Recurrences.cpp
  std::optional<NodeId> recurrence(llvm::PHINode &Phi, const llvm::Loop &L);
  std::optional<NodeId> occasional(llvm::PHINode &Phi, const llvm::Loop &L);
  std::optional<NodeId> incrementOf(llvm::Value *Next, const llvm::PHINode &Phi, const llvm::Loop &L);
  std::optional<NodeId> incrementThrough(llvm::PHINode &Inner, const llvm::PHINode &Phi, const llvm::Loop &L);
  std::optional<NodeId> roundsOf(const llvm::Loop &L);
  NodeId replaced(NodeId Id, llvm::DenseMap<NodeId, NodeId> &Replacements);

  const KernelArguments &Arguments;
  const ControlFlow &Flow;
  bool FollowsOccasionalChanges;
  std::vector<abi::Node> &Nodes;
  std::vector<unsigned> &Inputs;
  llvm::DenseMap<const llvm::Value *, NodeId> Translated;
  std::map<std::tuple<abi::Op, uint8_t, NodeId, NodeId, NodeId, int64_t>, NodeId> Shared;
  llvm::DenseMap<const llvm::Value *, NodeId> Unknowns;
  llvm::DenseMap<NodeId, Origin> Origins;
};

} // namespace ferry
