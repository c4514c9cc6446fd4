// Copying, moving and destroying objects, by the roles of their types. Where the user has written the constructor,
// assignment or destructor that does it, that is called.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

enum class Transfer : uint8_t { Copy, Move };
/// Whether a transfer constructs its destination or assigns to it.
enum class Into : uint8_t { New, Existing };

inline Transfer transferFrom(const Operand &Source) { return Source.Expires ? Transfer::Move : Transfer::Copy; }

/// A base, a member or an element of an object. A base has the same address as the whole.
struct Part {
  Value Address;
  clang::QualType Type;
  bool IsBase = false;
};

/// Returns the parts of a record, a tuple or an array, in the order of construction. A long array gives its first few.
llvm::SmallVector<Part, 4> partsOf(const Machine &M, const Value &Object, clang::QualType Type);

/// Gives an object a new address, with no constructor. Its aliases and holdings follow it.
void relocate(const Machine &M, const Value &From, const Value &To);
/// Stops following the handles and the data within an object, which has been moved to somewhere unknown.
inline void loseTrackOf(const Machine &M, const Value &Object) { relocate(M, Object, {}); }

void transfer(const Machine &M, const Value &From, const Value &To, clang::QualType Type, Transfer How, Into Dest);
/// Transfers each part, as the functions that the compiler writes for a class do.
void transferParts(const Machine &M, const Value &From, const Value &To, clang::QualType Type, Transfer How, Into Dest);
void exchange(const Machine &M, const Value &A, const Value &B, clang::QualType Type);
/// Makes the smart pointer or `std::function` at `Owner` own what `Owned` points to.
void own(const Machine &M, const Value &Owner, Value Owned);

/// Runs the object's destructor.
void destroy(const Machine &M, const Value &Object, clang::QualType Type);
/// Runs the destructor of a local variable, or of the temporary that it keeps alive if it is a reference.
void destroyLocal(const Machine &M, const clang::VarDecl &Variable);
/// Destroys all the elements of an array. `How` is the use that this makes of any that are staged.
void destroyElements(const Machine &M, const Value &Array, clang::QualType Element, Use How);
/// Ends the life of the memory itself, after any destructor.
void expire(const Machine &M, const Value &Object, Use How = Use::Destroy);

} // namespace ferry::borrow
