#include "devices/cuda_setup.hpp"

#include "core/failure.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace ferry::runtime {
namespace {

/// A shared object that holds nothing, calls itself "libcuda.so", and needs "libcuda.so.1".
struct Alias {
  static constexpr std::size_t own_name = 1, needed_name = 12;

  explicit Alias(const Elf64_Ehdr& driver) : header(driver) {
    header.e_entry = header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    header.e_phoff = offsetof(Alias, segments);
    header.e_phnum = segments.size();
    const auto segment = [](Elf64_Word type, std::size_t start, std::size_t size) {
      return Elf64_Phdr{.p_type = type,
                        .p_flags = PF_R | PF_W,
                        .p_offset = start,
                        .p_vaddr = start,
                        .p_filesz = size,
                        .p_memsz = size,
                        .p_align = static_cast<Elf64_Xword>(type == PT_LOAD ? getpagesize() : 8)};
    };
    segments = {segment(PT_LOAD, 0, sizeof(Alias)), segment(PT_DYNAMIC, offsetof(Alias, dynamic), sizeof dynamic),
                segment(PT_GNU_STACK, 0, 0)};
    dynamic = {{{DT_SONAME, {own_name}},
                {DT_NEEDED, {needed_name}},
                {DT_STRTAB, {offsetof(Alias, names)}},
                {DT_STRSZ, {sizeof names}},
                {DT_SYMTAB, {offsetof(Alias, no_symbol)}},
                {DT_NULL, {0}}}};
  }

  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments{};
  std::array<Elf64_Dyn, 6> dynamic{};
  Elf64_Sym no_symbol{};
  std::array<char, 32> names = {"\0libcuda.so\0libcuda.so.1"};
};

/// The loader answers a name with an object of that name that it already has, and finds symbols in what that one needs.
void load_alias(void* driver) {
  Dl_info place{};
  if (dladdr(dlsym(driver, "cuInit"), &place) == 0)
    return;
  const Alias alias(*static_cast<const Elf64_Ehdr*>(place.dli_fbase));
  // It stays open, since the loader would take a later file of the same number for this one.
  const int file = memfd_create("libcuda.so", MFD_CLOEXEC);
  std::error_code no_proc;
  const std::string self = std::filesystem::canonical("/proc/self", no_proc); // A debugger has a "self" of its own.
  if (file >= 0 && write(file, &alias, sizeof alias) == sizeof alias)
    dlopen(text(self, "/fd/", file).c_str(), RTLD_NOW | RTLD_LOCAL);
}

} // namespace

void* open_cuda_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  // Containers often lack the link, or have the toolkit's stub under its name.
  if (driver != nullptr && dlopen("libcuda.so", RTLD_NOW | RTLD_NOLOAD) == nullptr)
    load_alias(driver);
  return driver;
}

std::string_view advice_for_cuda_error(int result) {
  switch (result) {
  case 34:
    return "this libcuda.so.1 is the toolkit's stub: take its 'stubs' folder out of LD_LIBRARY_PATH";
  case 100:
    return "check CUDA_VISIBLE_DEVICES, and that a container was given the GPU (docker run --gpus all)";
  case 802:
    return "start the service nvidia-fabricmanager";
  case 803:
    return "the driver's library and its kernel module differ in version: reboot if the driver was upgraded";
  case 804:
    return "take the 'compat' folder of the toolkit out of the library path, or upgrade the driver";
  default:
    return "check that nvidia-smi works, that the module nvidia-uvm is loaded, and that /dev/nvidia* can be opened";
  }
}

} // namespace ferry::runtime
