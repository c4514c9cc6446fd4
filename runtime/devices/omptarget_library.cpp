#include "devices/omptarget_library.hpp"

#include "devices/cuda_driver.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <span>

namespace ferry::runtime {
namespace {

/// Makes one library's calls of an imported function go to `substitute`. Other libraries keep the original.
void redirect_import(void* library, std::string_view name, auto* substitute) {
  link_map* object = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object));
  const auto entry = [&](Elf64_Sxword tag) {
    const Elf64_Dyn* at = object->l_ld;
    while (at->d_tag != DT_NULL && at->d_tag != tag)
      ++at;
    return at->d_un.d_val;
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(entry(DT_STRTAB));
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela& relocation :
         std::span(reinterpret_cast<const Elf64_Rela*>(entry(table)), entry(size) / sizeof(Elf64_Rela))) {
      if (names + symbols[ELF64_R_SYM(relocation.r_info)].st_name != name)
        continue;
      const std::uintptr_t slot = object->l_addr + relocation.r_offset;
      if (mprotect(reinterpret_cast<void*>(slot - (slot % getpagesize())), 1, PROT_READ | PROT_WRITE) == 0)
        *reinterpret_cast<decltype(substitute)*>(slot) = substitute;
    }
}

/// `llvm::sys::DynamicLibrary`, through which libomptarget opens other libraries. It holds one pointer.
struct LlvmLoader {
  static constexpr const char* open_name = "_ZN4llvm3sys14DynamicLibrary19getPermanentLibraryEPKcPNSt7__cxx1112basic_"
                                           "stringIcSt11char_traitsIcESaIcEEE";
  static constexpr const char* find_name = "_ZN4llvm3sys14DynamicLibrary18getAddressOfSymbolEPKc";

  void* (*open)(const char* file, void* message);
  void* (*find)(void* self, const char* symbol);
  void* invalid; ///< What `open` returns when it fails.
};
LlvmLoader llvm_loader;

thread_local const std::set<int>* only_cuda_devices = nullptr;
decltype(CudaDriver::device_attribute) real_cuda_attribute = nullptr;

/// Gives the GPUs that Ferry does not use a compute capability that no image suits.
CudaDriver::Result filtered_cuda_attribute(int* value, int which, int device) {
  const CudaDriver::Result result = real_cuda_attribute(value, which, device);
  if (which == CudaDriver::major && only_cuda_devices != nullptr && !only_cuda_devices->contains(device))
    *value = 0;
  return result;
}

void* open_for_libomptarget(const char* file, void* message) {
  const std::string_view name = file != nullptr ? file : "";
  if (name == "libomp.so") // libomptarget opens it only for the sake of OpenMP's profiling tools.
    return llvm_loader.invalid;
  // Containers often lack libcuda.so, or have the toolkit's stub under that name.
  return llvm_loader.open(name == "libcuda.so" ? CudaDriver::soname : file, message);
}

void* find_for_libomptarget(void* self, const char* symbol) {
  void* found = llvm_loader.find(self, symbol);
  if (found == nullptr || std::string_view(symbol) != "cuDeviceGetAttribute")
    return found;
  real_cuda_attribute = reinterpret_cast<decltype(real_cuda_attribute)>(found);
  return reinterpret_cast<void*>(filtered_cuda_attribute);
}

/// Returns OpenMP's value for `OMP_TARGET_OFFLOAD=default`. `Settings` deals with the variable's other values.
int default_offload_policy() { return 1; }

/// Hides empty variables, and a LIBOMPTARGET_INFO that is not a number, since libomptarget would throw on it.
char* getenv_for_libomptarget(const char* name) {
  char* value = std::getenv(name);
  const bool is_level = std::string_view(name) == "LIBOMPTARGET_INFO";
  return value == nullptr || *value == 0 || (is_level && std::isdigit(static_cast<unsigned char>(*value)) == 0)
             ? nullptr
             : value;
}

void* load_libomptarget() {
  constexpr const char* soname = "libomptarget.so.22.1";
  // Bind lazily: the process may have an older OpenMP runtime, which lacks functions that are imported but not called.
  for (const std::string& path : {std::string(soname), text(FERRY_LLVM_LIBRARY_DIR "/", soname)})
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL))
      return library;
  fail("cannot open libomptarget (Debian's liboffload-22 has it): ", dlerror());
}

} // namespace

void* open_libomptarget() {
  void* library = load_libomptarget();
  llvm_loader = {.open = Symbol(library, LlvmLoader::open_name),
                 .find = Symbol(library, LlvmLoader::find_name),
                 .invalid = Symbol(library, "_ZN4llvm3sys14DynamicLibrary7InvalidE")};
  redirect_import(library, LlvmLoader::open_name, open_for_libomptarget);
  redirect_import(library, LlvmLoader::find_name, find_for_libomptarget);
  redirect_import(library, "getenv", getenv_for_libomptarget);
  redirect_import(library, "__kmpc_get_target_offload", default_offload_policy);
  return library;
}

void with_only_cuda_devices(const std::set<int>& devices, const std::function<void()>& work) {
  only_cuda_devices = &devices;
  work();
  only_cuda_devices = nullptr;
}

} // namespace ferry::runtime
