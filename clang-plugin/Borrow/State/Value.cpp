#include "Borrow/State/Value.h"

namespace ferry::borrow {

// A loop over a linked structure would name new places without end. Pointees beyond these limits are dropped.
static constexpr size_t MaxPointees = 16;
static constexpr unsigned MaxDepth = 24;

void Value::include(const Value &Other) {
  for (const Place *Pointee : Other.Pointees)
    if (Pointees.size() < MaxPointees && !llvm::is_contained(Pointees, Pointee))
      Pointees.push_back(Pointee);
  Choice = Choice ? Choice : Other.Choice;
  Owns |= Other.Owns;
}

Value Value::map(llvm::function_ref<const Place *(const Place *)> Derive) const {
  Value Result{.Choice = Choice};
  for (const Place *Pointee : Pointees)
    if (const Place *Next = Derive(Pointee); Next->Depth <= MaxDepth && !llvm::is_contained(Result.Pointees, Next))
      Result.Pointees.push_back(Next);
  return Result;
}

} // namespace ferry::borrow
