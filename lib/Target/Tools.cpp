#include "Target/Tools.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

using namespace llvm;

namespace ferry {

/// Runs `Program Options... INPUT -o OUTPUT` in a scratch folder, and returns the output.
static Expected<std::string> runTool(StringRef Program, ArrayRef<std::string> Options, StringRef Input,
                                     StringRef InputName) {
  SmallString<128> Folder;
  if (const std::error_code Failure = sys::fs::createUniqueDirectory("ferry", Folder))
    return createStringError("cannot make a temporary folder: " + Failure.message());
  const scope_exit Remove([&] { std::ignore = sys::fs::remove_directories(Folder); });
  const std::string In = (Folder + "/" + InputName).str();
  const std::string Out = (Folder + "/image").str();
  const std::string Log = (Folder + "/log").str();
  if (Error Failure = writeToOutput(In, [&](raw_ostream &Stream) { return Stream << Input, Error::success(); }))
    return Failure;

  std::vector<StringRef> Arguments = {Program, In, "-o", Out};
  append_range(Arguments, Options);
  std::string Message;
  const int Status = sys::ExecuteAndWait(Program, Arguments, std::nullopt,
                                         {StringRef(), StringRef(Log), StringRef(Log)}, 0, 0, &Message);
  const auto Result = MemoryBuffer::getFile(Status == 0 ? Out : Log);
  const std::string Text = Result ? (*Result)->getBuffer().str() : "";
  if (Status != 0 || !Result)
    return createStringError(Program + " failed: " + Message + StringRef(Text).trim());
  return Text;
}

std::vector<std::string> cudaRoots() {
  for (const char *Variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *Root = std::getenv(Variable))
      return {Root};
  std::vector<std::string> Roots;
  SmallString<128> Real;
  if (const ErrorOr<std::string> OnPath = sys::findProgramByName("ptxas"); OnPath && !sys::fs::real_path(*OnPath, Real))
    Roots.emplace_back(sys::path::parent_path(sys::path::parent_path(Real)));
  Roots.emplace_back("/usr/local/cuda");
  return Roots;
}

Expected<std::optional<std::string>> assemblePtx(StringRef Ptx, const Architecture &Arch, bool HasLines) {
  std::vector<std::string> Options = {"-O3", "--gpu-name", Arch.Name};
  if (HasLines)
    Options.emplace_back("--generate-line-info");
  for (const std::string &Root : cudaRoots()) {
    const std::string Program = Root + "/bin/ptxas";
    if (!sys::fs::can_execute(Program))
      continue;
    Expected<std::string> Cubin = runTool(Program, Options, Ptx, "kernels.ptx");
    if (Cubin)
      return std::move(*Cubin);
    // A toolkit that is too old or too new for the target is no worse than none: the driver compiles the PTX.
    const std::string Message = toString(Cubin.takeError());
    if (!StringRef(Message).contains("gpu-name") && !StringRef(Message).contains("Unsupported .version"))
      return createStringError(Message);
  }
  return std::nullopt;
}

/// The compiler has the host's C libraries loaded, which tells where they are without a search.
static std::string loadedLibrary(const char *Name) {
  void *Handle = dlopen(Name, RTLD_LAZY);
  const link_map *Map = nullptr;
  if (!Handle || dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Map)) != 0)
    return std::string("-l:") + Name;
  return Map->l_name;
}

Expected<std::string> linkSharedObject(StringRef Object, abi::Family Family) {
  const std::string Compiler = sys::fs::getMainExecutable("clang", nullptr);
  ErrorOr<std::string> Linker = sys::findProgramByName("ld.lld", {sys::path::parent_path(Compiler)});
  for (const char *Name : {"ld.lld-22", "ld.lld"})
    if (!Linker)
      Linker = sys::findProgramByName(Name);
  if (!Linker)
    return createStringError("cannot find ld.lld, which links the images: install lld-22");

  std::vector<std::string> Options = {"-shared", "--no-undefined", "--threads=1"};
  if (Family == abi::Family::cpu) {
    // libomptarget loads images into the global scope, where those of different files have the same symbols.
    append_range(Options, std::array{"-Bsymbolic", "--gc-sections", "--eh-frame-hdr", "--as-needed"});
    for (const char *Name : {LIBM_SO, LIBGCC_S_SO, LIBC_SO, LD_SO})
      Options.push_back(loadedLibrary(Name));
  }
  return runTool(*Linker, Options, Object, "kernels.o");
}

} // namespace ferry
