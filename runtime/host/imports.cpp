#include "host/imports.hpp"

#include "host/pages.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <atomic>
#include <span>

namespace ferry::runtime {
namespace {

/// Calls `visit` for the executable and for each library.
template <class Visit> void for_each_loaded(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* erased) { return (*static_cast<Visit*>(erased))(*object), 0; },
      &visit);
}

/// Stores a word in a loaded object, and leaves its page as protected as the loader has made it.
bool overwrite(const dl_phdr_info& object, std::uintptr_t address, std::uintptr_t word) {
  int protection = 0;
  bool is_sealed = false;
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const std::uintptr_t begin = object.dlpi_addr + segment.p_vaddr;
    const std::uintptr_t end = begin + segment.p_memsz;
    if (segment.p_type == PT_LOAD && begin <= address && address < end)
      protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    is_sealed |= segment.p_type == PT_GNU_RELRO && begin <= address && address < (end & -page_size);
  }
  void* page = reinterpret_cast<void*>(address & -page_size);
  if (protection == 0 || mprotect(page, 1, protection | PROT_WRITE) != 0)
    return false;
  std::atomic_ref(*reinterpret_cast<std::uintptr_t*>(address)).store(word, std::memory_order_release);
  mprotect(page, 1, is_sealed ? PROT_READ : protection);
  return true;
}

/// Calls `visit(slot, name)` for each word of the object that the loader fills with a symbol's address.
void for_each_import(const dl_phdr_info& object, const auto& visit) {
  const Elf64_Dyn* tags = nullptr;
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
    if (segment.p_type == PT_DYNAMIC && (segment.p_flags & PF_W) != 0) // Only then are its addresses relocated.
      tags = reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + segment.p_vaddr);
  const auto entry = [&](Elf64_Sxword tag) -> std::uintptr_t {
    for (const Elf64_Dyn* at = tags; at != nullptr && at->d_tag != DT_NULL; ++at)
      if (at->d_tag == tag)
        return at->d_un.d_val;
    return 0;
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(entry(DT_STRTAB));
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela& relocation :
         std::span(reinterpret_cast<const Elf64_Rela*>(entry(table)), entry(size) / sizeof(Elf64_Rela)))
      if (const auto type = ELF64_R_TYPE(relocation.r_info);
          (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) &&
          relocation.r_offset % sizeof(void*) == 0)
        visit(object.dlpi_addr + relocation.r_offset, names + symbols[ELF64_R_SYM(relocation.r_info)].st_name);
}

link_map* object_behind(void* handle) {
  link_map* object = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&object));
  return object;
}

/// Returns the entry of a dynamic symbol table that has exactly that address, or null.
Elf64_Sym* symbol_at(const void* address, Dl_info& found) {
  void* symbol = nullptr;
  return dladdr1(address, &found, &symbol, RTLD_DL_SYMENT) != 0 && found.dli_saddr == address
             ? static_cast<Elf64_Sym*>(symbol)
             : nullptr;
}

link_map* object_around(const void* address) {
  Dl_info ignored{};
  void* object = nullptr;
  return dladdr1(address, &ignored, &object, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(object) : nullptr;
}

} // namespace

void redirect_import(void* library, std::string_view name, const void* substitute) {
  const std::uintptr_t base = object_behind(library)->l_addr;
  for_each_loaded([&](const dl_phdr_info& object) {
    if (object.dlpi_addr == base)
      for_each_import(object, [&](std::uintptr_t slot, const char* imported) {
        if (imported == name)
          overwrite(object, slot, reinterpret_cast<std::uintptr_t>(substitute));
      });
  });
}

Export find_export(const char* name) {
  void* const everything = dlopen(nullptr, RTLD_LAZY);
  const link_map* executable = object_behind(everything);
  const void* address = dlsym(everything, name);
  Dl_info found{};
  // An executable that is not position-independent lists a stub for each function whose address it takes.
  if (const Elf64_Sym* symbol = symbol_at(address, found); symbol != nullptr && symbol->st_shndx == SHN_UNDEF)
    for (const link_map* next = executable->l_next; next != nullptr; next = next->l_next)
      if (void* library = dlopen(next->l_name, RTLD_LAZY | RTLD_NOLOAD)) {
        address = dlsym(library, name);
        dlclose(library);
        if (object_around(address) == next)
          break;
      }
  dlerror(); // The program must not find a failure of ours there.
  const link_map* owner = object_around(address);
  return {.address = address, .library = owner, .is_in_executable = owner == executable};
}

bool redirect_everywhere(const void* original, const void* substitute) {
  const auto from = reinterpret_cast<std::uintptr_t>(original);
  const auto to = reinterpret_cast<std::uintptr_t>(substitute);
  const std::uintptr_t base = object_around(original)->l_addr;
  dl_phdr_info owner{};
  for_each_loaded([&](const dl_phdr_info& object) { owner = object.dlpi_addr == base ? object : owner; });
  // The loader takes later bindings from the library's table of symbols, in which a function may have several names.
  Dl_info ignored{};
  while (Elf64_Sym* symbol = symbol_at(original, ignored))
    if (!overwrite(owner, reinterpret_cast<std::uintptr_t>(&symbol->st_value), to - base))
      return false;
  bool is_complete = true;
  for_each_loaded([&](const dl_phdr_info& object) {
    for_each_import(object, [&](std::uintptr_t slot, const char* /*name*/) {
      if (*reinterpret_cast<const std::uintptr_t*>(slot) == from)
        is_complete &= overwrite(object, slot, to);
    });
  });
  return is_complete;
}

} // namespace ferry::runtime
