#include "devices/omptarget_library.hpp"

#include "devices/cuda_driver.hpp"
#include "devices/hsa.hpp"
#include "host/imports.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <span>

namespace ferry::runtime {
namespace {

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

thread_local const std::set<VendorGpu>* admitted_gpus = nullptr; ///< Null unless Ferry is the caller.

/// The vendors' own functions, behind the substitutes below.
struct {
  decltype(CudaDriver::device_attribute) cuda_attribute;
  Hsa::Status (*visit_isas)(Hsa::Handle, Hsa::Visitor, void*);
  Hsa::Status (*isa_info)(Hsa::Handle, int, void*);
  decltype(Hsa::symbol_info) symbol_info;
} vendors;

/// Gives the NVIDIA GPUs that Ferry does not use a compute capability that no image suits.
CudaDriver::Result filtered_cuda_attribute(int* value, int which, int device) {
  const CudaDriver::Result result = vendors.cuda_attribute(value, which, device);
  if (which == CudaDriver::major && admitted_gpus != nullptr && !admitted_gpus->contains({abi::Family::cuda, device}))
    *value = 0;
  return result;
}

constexpr Hsa::Handle made_up_isa = 0;

/// Gives the AMD GPUs that Ferry does not use no instruction set, and the others that of `any_amd_gpu` too.
Hsa::Status visit_filtered_isas(Hsa::Handle agent, Hsa::Visitor visit, void* data) {
  if (admitted_gpus != nullptr && !admitted_gpus->contains({abi::Family::amd, agent}))
    return 0;
  const Hsa::Status status = vendors.visit_isas(agent, visit, data);
  return status == 0 && admitted_gpus != nullptr ? visit(made_up_isa, data) : status;
}

Hsa::Status filtered_isa_info(Hsa::Handle isa, int which, void* value) {
  if (isa != made_up_isa)
    return vendors.isa_info(isa, which, value);
  constexpr auto name = std::to_array("amdgcn-amd-amdhsa--gfx803");
  if (which == Hsa::isa_name_length)
    *static_cast<std::uint32_t*>(value) = name.size();
  else
    std::ranges::copy(name, static_cast<char*>(value));
  return 0;
}

/// libomptarget gives every recursive kernel the same stack, however much of it the kernel's own frame takes. So such a
/// kernel is passed off as an ordinary one with a larger frame.
Hsa::Status symbol_info_with_room_to_recurse(Hsa::Handle symbol, int which, void* value) {
  const Hsa::Status status = vendors.symbol_info(symbol, which, value);
  if (admitted_gpus == nullptr || status != 0)
    return status;
  if (which == Hsa::has_dynamic_stack)
    *static_cast<bool*>(value) = false;
  if (bool recurses = false;
      which == Hsa::frame_bytes && vendors.symbol_info(symbol, Hsa::has_dynamic_stack, &recurses) == 0 && recurses)
    *static_cast<std::uint32_t*>(value) += amd_recursion_bytes;
  return status;
}

void* open_for_libomptarget(const char* file, void* message) {
  const std::string_view name = file != nullptr ? file : "";
  if (name == "libomp.so") // libomptarget opens it only for the sake of OpenMP's profiling tools.
    return llvm_loader.invalid;
  // Containers often lack these links, or have the stub of NVIDIA's toolkit under that name.
  for (const char* soname : {CudaDriver::soname, Hsa::soname})
    if (soname == text(name, ".1"))
      return llvm_loader.open(soname, message);
  return llvm_loader.open(file, message);
}

void* find_for_libomptarget(void* self, const char* symbol) {
  void* found = llvm_loader.find(self, symbol);
  const auto replace = [&]<class Function>(std::string_view name, Function*& original, Function* substitute) {
    if (found == nullptr || name != symbol)
      return;
    original = reinterpret_cast<Function*>(found);
    found = reinterpret_cast<void*>(substitute);
  };
  replace("cuDeviceGetAttribute", vendors.cuda_attribute, filtered_cuda_attribute);
  replace("hsa_agent_iterate_isas", vendors.visit_isas, visit_filtered_isas);
  replace("hsa_isa_get_info_alt", vendors.isa_info, filtered_isa_info);
  replace("hsa_executable_symbol_get_info", vendors.symbol_info, symbol_info_with_room_to_recurse);
  return found;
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

std::string folder_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

/// Opens the LLVM that the tarball's libomptarget needs, since that has no run path to it. A conda environment keeps it
/// beside the C++ library, with which its compiler has linked the program.
void load_llvm_from_environment() {
  std::vector<std::string> folders;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->push_back(folder_of(object->dlpi_name));
        return 0;
      },
      &folders);
  if (const char* environment = secure_getenv("CONDA_PREFIX"))
    folders.push_back(text(environment, "/lib/"));
  for (const std::string& folder : folders)
    if (dlopen(text(folder, "libLLVM.so.22.1").c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr)
      return;
}

/// The folder of the file that this code is in.
std::string own_folder() {
  Dl_info ignored;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &ignored, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::array<char, PATH_MAX> path{};
  if (*object->l_name == 0) // It is the program, whose folder the loader may not have noted.
    return folder_of(realpath("/proc/self/exe", path.data()) != nullptr ? path.data() : "");
  dlinfo(object, RTLD_DI_ORIGIN, path.data());
  return path.data();
}

void* load_libomptarget() {
  constexpr const char* soname = "libomptarget.so.22.1";
  // From libferry and from ferry-info alike, this leads to the tarball's own folder.
  const std::string bundled = text(own_folder(), "/../lib/ferry/", soname);
  // Bind lazily: the process may have an older OpenMP runtime, which lacks functions that are imported but not called.
  const auto open = [](const std::string& path, int flags = 0) { return dlopen(path.c_str(), RTLD_LAZY | flags); };
  if (access(bundled.c_str(), F_OK) == 0 && open(soname, RTLD_NOLOAD) == nullptr) {
    load_llvm_from_environment();
    if (void* library = open(bundled))
      return library;
    fail("cannot open libomptarget (activate the environment that has Clang 22): ", dlerror());
  }
  for (const std::string& path : {std::string(soname), text(FERRY_LLVM_LIBRARY_DIR "/", soname)})
    if (void* library = open(path))
      return library;
  fail("cannot open libomptarget (Ferry's tarball and Debian's liboffload-22 have it): ", dlerror());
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

void on_behalf_of_ferry(const std::set<VendorGpu>& admitted, const std::function<void()>& work) {
  admitted_gpus = &admitted;
  work();
  admitted_gpus = nullptr;
}

} // namespace ferry::runtime
