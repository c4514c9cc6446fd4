// The models of the functions of the standard library, the C library, Eigen and Ferry. `callLibrary` picks the model,
// by the function's name and the role of its first argument. To teach the checker a function, add it to one of them.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

/// Does what the call would do to the state, and returns its result.
Value callLibrary(const Machine &M, const Call &C);

// Each of the rest takes a call with at least one argument. Those with an optional result give none for a function that
// they do not know.

/// Models `size`, `begin`, subscripts and the like, on a view, an array or a container. They touch no element.
std::optional<Value> callOnRange(const Machine &M, const Call &C);
/// Models the functions that add or remove a container's elements.
std::optional<Value> callOnContainer(const Machine &M, const Call &C);
/// Models iterators, `reference_wrapper` and `atomic_ref`.
std::optional<Value> callOnPointer(const Machine &M, const Call &C);
/// Models the members of handles, optionals, smart pointers and `std::function`.
std::optional<Value> callOnWrapper(const Machine &M, const Call &C);
/// Models `preload`, launches, and Ferry's other functions.
Value callFerry(const Machine &M, const Call &C);
/// Models any other function, as one that reads its ranges and may write some of them.
Value callAlgorithm(const Machine &M, const Call &C);

} // namespace ferry::borrow
