// Keeps accesses whose addresses depend on data inside a part of their array that belongs to one index.
//
// Which part that is follows from the form of the address, and so is a guess. A check in the kernel makes it safe.
#pragma once

#include "Kernel/Announcement.h"
#include "Writes/SharedWrites.h"

namespace ferry {

/// Makes it a fault for an access to leave the `Length` bytes from `Start` on. Returns its offset in them.
llvm::Value *checkInside(Announcement Access, llvm::Value *Start, llvm::Value *Length);

/// For `list[count.fetch_add(1)] = i`: the part is the slot that the counter has handed out. All accesses to the array
/// must take their slots from one counter, which must not fall or wrap.
std::vector<WriteReport> confineToSlots(Kernel &K, llvm::ArrayRef<prover::Collision> Collisions,
                                        const SourceFiles &Files);

/// For `y[i * n + label[i]]`: the part is the `n` elements from `i * n` on. `HasOtherWay` tells of each access whether
/// it could be checked without a guess. Such an access is confined only if its form leaves no doubt.
std::vector<WriteReport> confineToRows(Kernel &K, const SummarySources &Sources,
                                       llvm::ArrayRef<prover::Collision> Collisions,
                                       const std::vector<bool> &HasOtherWay, const SourceFiles &Files);

} // namespace ferry
