#include "Target/Tools.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>

using namespace llvm;

namespace ferry {

Expected<std::string> runTool(StringRef Program, ArrayRef<std::string> Options, StringRef Input, StringRef InputName) {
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

std::string libclcPath(StringRef Name) {
  Dl_info Plugin{};
  dladdr(reinterpret_cast<void *>(&libclcPath), &Plugin);
  const std::string Own = (sys::path::parent_path(Plugin.dli_fname) + "/ferry/" + Name).str();
  return sys::fs::exists(Own) ? Own : (FERRY_LIBCLC_DIR "/" + Name).str();
}

Expected<std::vector<Image>> linkSharedObject(StringRef Object, StringRef Extension,
                                              ArrayRef<std::string> LinkerOptions) {
  const std::string Compiler = sys::fs::getMainExecutable("clang", nullptr);
  ErrorOr<std::string> Linker = sys::findProgramByName("ld.lld", {sys::path::parent_path(Compiler)});
  for (const char *Name : {"ld.lld-22", "ld.lld"})
    if (!Linker)
      Linker = sys::findProgramByName(Name);
  if (!Linker)
    return createStringError(
        "cannot find ld.lld, which links the images: install Debian's lld-22, or conda-forge's lld");

  std::vector<std::string> Options = {"-shared", "--no-undefined", "--threads=1"};
  append_range(Options, LinkerOptions);
  Expected<std::string> Linked = runTool(*Linker, Options, Object, "kernels.o");
  if (!Linked)
    return Linked.takeError();
  return std::vector<Image>{{object::IMG_Object, Extension, std::move(*Linked)}};
}

} // namespace ferry
