// Constructing and assigning objects, as a library does it. In `handles.emplace_back(args...)` the source does not say
// which constructor runs, so the choice goes by the role of the type and by the arguments.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

void construct(const Machine &M, const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
/// Constructs a record or a tuple. Unlike `construct`, it keeps all arguments, and never takes one for a copy.
void constructRecord(const Machine &M, const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
/// Assigns an operand of any type, converting it first if need be.
void assign(const Machine &M, const Operand &To, const Operand &From);

/// Returns the members of a pair, a tuple or an array.
llvm::SmallVector<Operand, 4> unpack(const Machine &M, const Operand &Tuple);
/// Leaves out default arguments, allocators and the like, which say nothing about data.
llvm::SmallVector<Operand, 4> withoutTags(llvm::ArrayRef<Operand> Arguments);

} // namespace ferry::borrow
