// Gives a kernel warps and faults with nothing but OpenCL's barrier.
//
// OpenCL promises no size of sub-group, and has every thread of a block come to each barrier. Ferry's kernels expect
// more: 32 lanes that exchange values while other warps do something else, and threads that stop at a fault.
//
// Each place where a thread needs others is a *meeting*. A kernel with meetings becomes a loop around a single barrier:
//
//     while (some thread is at a meeting, and none has faulted) {
//       unless waiting: go on from the last meeting to the next one, or to the end
//       post the kind of that meeting, and a word for the other lanes
//       barrier
//     }
//
// The lanes of a warp have the same meetings in the same order, so they come to each in the same turn of the loop.
// A thread at one of the kernel's own barriers waits for a turn in which no warp meets.
//
// Where all meetings are barriers nothing is posted, since the compiler has proved that all threads come to those. The
// loop is still needed, because PoCL 7.1 computes wrong values around a barrier that is under a condition.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace ferry::spirv {

inline constexpr unsigned WarpLanes = 32;
/// Gives an entry's number of threads in a block, if that is fixed.
inline constexpr llvm::StringLiteral ThreadsAttribute = "ferry-threads";

enum class Meeting : uint8_t {
  Barrier,
  Gather,  ///< Waits for the warp.
  Shuffle, ///< Takes a word and a lane, and returns that lane's word.
  Match,   ///< Takes a word and a wanted one, and returns a bit for each lane that has passed the wanted one.
  Fault,   ///< Ends the whole block.
};

/// Calls an undefined function that stands for the meeting.
llvm::CallInst *createMeeting(llvm::IRBuilderBase &Builder, Meeting Kind, llvm::ArrayRef<llvm::Value *> Arguments = {});
std::optional<Meeting> meetingOf(const llvm::Instruction &I);

/// Replaces the meetings of an entry that calls no function of the module. The result may have irreducible loops, but
/// no barrier is in one.
void lowerMeetings(llvm::Function &Entry);

} // namespace ferry::spirv
