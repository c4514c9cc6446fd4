// Describes a kernel for a person to read, in lines that are comments in LLVM IR.
//
//   ; leaf 1: y, elements of 4 bytes, read, written
//   ; value 2: count(y)
//   ; summary:
//   ;   fault 0 if !(index0 <u count(y)), hoisted
//   ;   write y at (index0 * 4), 4 bytes
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"
#include "Memory/PointsTo.h"
#include "Target/Target.h"

namespace ferry {

/// Lists what the stages have made so far.
void listRecords(llvm::raw_ostream &Out, const Kernel &K);
/// Lists what each access may touch.
void listTargets(llvm::raw_ostream &Out, const Kernel &K, PointsTo &Pointers);
void listForm(llvm::raw_ostream &Out, const Form &Shape);
/// Lists how the scheduler has laid out a kernel's argument block, and its variants.
void listSchedule(llvm::raw_ostream &Out, const abi::Plan &Plan, const std::vector<std::string> &ParameterNames);
void listVerdicts(llvm::raw_ostream &Out, const Findings &Found, llvm::ArrayRef<Remark> Remarks);
/// Prints the kernel's functions, with the user's source line beside the instructions.
void listCode(llvm::raw_ostream &Out, const KernelCode &Code, const SourceFiles &Files);
/// Prints a scheduled module, less all that its entries do not need.
void listEntries(llvm::raw_ostream &Out, const llvm::Module &M);
/// Prints an image that is text, such as PTX. Of any other it gives the size.
void listImage(llvm::raw_ostream &Out, const Image &Made);

} // namespace ferry
