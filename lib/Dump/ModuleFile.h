// Stores a device module and its kernels as one text file, which `ferry-opt` reads and writes.
//
// The file is ordinary LLVM IR. What the IR does not say is YAML, in the comment lines that start with ";|":
//
//   ;| types:
//   ;|   - { id: float, size: 4, alignment: 4 }
//   ;|   ...
//   ;| kernels:
//   ;|   - { name: scale, thread: scale.thread, body: scale.body, root: scale.root, indices: [ { max: 1000 } ] }
#pragma once

#include "Kernel/DeviceModule.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <deque>

namespace ferry {

struct ModuleFile {
  DeviceModule Contents;
  // These own what `Contents` points to.
  std::unique_ptr<llvm::Module> IR;
  std::deque<TypeLayout> Layouts;
};

void writeModuleFile(llvm::raw_ostream &Out, const DeviceModule &Contents);

llvm::Expected<ModuleFile> readModuleFile(llvm::MemoryBufferRef Whole, llvm::LLVMContext &Context);

} // namespace ferry
