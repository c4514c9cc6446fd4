// From a lowered module to the bytes that a device loads.
#pragma once

#include "Target/Target.h"

#include "llvm/Object/OffloadBinary.h"

namespace llvm {
class Module;
}

namespace ferry {

struct ImageOptions {
  HostMachine Host;
  std::vector<std::string> MathLibraries;
  bool RunPtxas = true;
  bool BatchChecks = true;
  bool KeepIR = false;
};

struct Image {
  llvm::object::ImageKind Kind;
  llvm::StringRef Extension; ///< For `keep=`.
  std::string Bytes;
};

struct CompiledImages {
  std::vector<Image> Images;
  std::string IR; ///< After optimisation, if asked for.
};

llvm::Expected<CompiledImages> compileImages(const llvm::Module &Lowered, const Architecture &Arch,
                                             const ImageOptions &Options);

/// One image in LLVM's offload binary format. A fat binary is several of these, end to end.
std::string packImage(const Image &Packed, const Architecture &Arch, const HostMachine &Host, llvm::StringRef Source);

} // namespace ferry
