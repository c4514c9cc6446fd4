#include "Target/SPIRV/Labels.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

class FreshLabels final : public MachineFunctionPass {
public:
  static inline char ID = 0;
  FreshLabels() : MachineFunctionPass(ID) {}

protected:
  bool runOnMachineFunction(MachineFunction &F) override {
    static DenseMap<const MachineFunction *, unsigned> NumbersTaken;
    unsigned &Taken = NumbersTaken[&F];
    while (F.getNumBlockIDs() < Taken)
      F.addToMBBNumbering(nullptr);
    for (MachineBasicBlock &Block : F) {
      F.removeFromMBBNumbering(Block.getNumber());
      Block.setNumber(static_cast<int>(F.addToMBBNumbering(&Block)));
    }
    Taken = F.getNumBlockIDs();
    return true;
  }
};

} // namespace

Pass *createFreshLabelsPass() { return new FreshLabels; }

} // namespace ferry::spirv
