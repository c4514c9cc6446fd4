#include "devices/omptarget.hpp"

#include "core/shared_library.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <list>
#include <mutex>

namespace ferry::runtime {
namespace {

// The records of libomptarget 22, which installs no header for them.
struct OffloadEntry {
  std::uint64_t reserved = 0;
  std::uint16_t version = 1;
  std::uint16_t kind = 1; // OpenMP
  std::uint32_t flags = 0;
  void* address = nullptr; // The key by which a launch names the kernel.
  const char* symbol = nullptr;
  std::uint64_t size = 0;
  std::uint64_t data = 0;
  void* auxiliary = nullptr;
};

struct DeviceImage {
  const char *begin, *end;
  OffloadEntry *entries_begin, *entries_end;
};

struct BinaryDescriptor {
  std::int32_t image_count;
  DeviceImage* images;
  OffloadEntry *entries_begin, *entries_end;
};

/// libomptarget parses a location at each launch. Given none, it would parse a longer one, on the heap.
struct SourceLocation {
  std::array<std::int32_t, 4> reserved{};
  const char* text = ";;;0;0;;";
};

struct KernelArguments {
  std::uint32_t version = 3;
  std::uint32_t count = 0;
  void* bases = nullptr;
  void* pointers = nullptr;
  const std::int64_t* sizes = nullptr;
  const std::int64_t* types = nullptr;
  void* names = nullptr;
  void* mappers = nullptr;
  std::uint64_t trip_count = 0;
  std::uint64_t flags = 0;
  std::array<std::uint32_t, 3> teams{};
  std::array<std::uint32_t, 3> threads{};
  std::uint32_t dynamic_shared = 0;
};

static_assert(sizeof(OffloadEntry) == 56 && sizeof(KernelArguments) == 104);

/// Gives each image's `Program::symbols_for`.
using NamesByElf = std::map<std::string_view, std::vector<std::string>>;

using SlotTable = std::array<std::int64_t, abi::max_direct_block / sizeof(std::uint64_t)>;

constexpr SlotTable filled(std::int64_t value) {
  SlotTable table{};
  table.fill(value);
  return table;
}

constexpr SlotTable slot_sizes = filled(sizeof(std::uint64_t));
constexpr SlotTable slot_types = filled(0x120); // A kernel parameter, passed by value.

/// The host plugin loads each image from a file that it never deletes, and LLVM unloads the images early in `exit`.
/// This deletes the files, and keeps the images loaded for good.
void adopt_host_images() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        if (std::string_view(object->dlpi_name).starts_with("/tmp/tmpfile_"))
          static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &files);
  for (const std::string& file : files)
    if (unlink(file.c_str()) == 0)
      dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

} // namespace

Elf64_Ehdr bare_elf_header(Elf64_Half type, Elf64_Half machine) {
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = type,
          .e_machine = machine,
          .e_version = EV_CURRENT,
          .e_ehsize = sizeof(Elf64_Ehdr)};
}

struct OmpTarget::Api {
  void* library = open_libomptarget();
  void (*initialize)() = Symbol(library, "__tgt_rtl_init");
  void (*register_images)(BinaryDescriptor*) = Symbol(library, "__tgt_register_lib");
  void (*unregister_images)(BinaryDescriptor*) = Symbol(library, "__tgt_unregister_lib");
  int (*device_count)() = Symbol(library, "omp_get_num_devices");
  int (*host)() = Symbol(library, "omp_get_initial_device");
  const char* (*unique_name)(int) = Symbol(library, "omp_get_uid_from_device");
  void* (*allocate)(std::size_t, int) = Symbol(library, "omp_target_alloc");
  void (*free)(void*, int) = Symbol(library, "omp_target_free");
  void* (*allocate_pinned)(std::size_t, int) = Symbol(library, "llvm_omp_target_alloc_host");
  int (*copy)(void*, const void*, std::size_t, std::size_t, std::size_t, int, int) = Symbol(library,
                                                                                            "omp_target_memcpy");
  int (*launch)(SourceLocation*, std::int64_t, std::int32_t, std::int32_t, void*,
                KernelArguments*) = Symbol(library, "__tgt_target_kernel");
};

/// libomptarget remembers the addresses in a descriptor even after it is unregistered, so none is ever freed.
struct OmpTarget::Descriptor {
  /// All lists of entries must be equally long. libomptarget passes over an entry that has no address.
  Descriptor(std::vector<std::string> names, const NamesByElf& names_by_elf)
      : symbols(std::move(names)), entries(symbols.size() + 1) {
    for (std::size_t k = 0; k < symbols.size(); ++k)
      entries[k] = {.address = &entries[k], .symbol = symbols[k].c_str()};
    for (const auto& [elf, defined] : names_by_elf) {
      std::vector<OffloadEntry>& own = entries_by_image.emplace_back(entries);
      for (std::size_t k = 0; k < symbols.size(); ++k)
        if (defined[k].empty())
          own[k].address = nullptr;
      images.push_back(
          {.begin = elf.begin(), .end = elf.end(), .entries_begin = own.data(), .entries_end = &own.back()});
    }
    binary = {.image_count = static_cast<std::int32_t>(images.size()),
              .images = images.data(),
              .entries_begin = entries.data(),
              .entries_end = &entries.back()};
  }

  std::vector<std::string> symbols;
  std::vector<OffloadEntry> entries;
  std::list<std::vector<OffloadEntry>> entries_by_image;
  std::vector<DeviceImage> images;
  BinaryDescriptor binary{};
  std::set<int> devices; ///< The devices that it has an image for.
};

OmpTarget::OmpTarget() : api_(&immortal<Api>()) {
  api_->initialize(); // This reference is never dropped, or the last unregistration would shut the library down.
}

void OmpTarget::unregister_if(const std::function<bool(const Descriptor&)>& unwanted) {
  std::erase_if(registered_, [&](const auto& entry) {
    if (!unwanted(*entry.second))
      return false;
    api_->unregister_images(&entry.second->binary);
    return true;
  });
}

void OmpTarget::register_descriptor(Descriptor& descriptor) {
  on_behalf_of_ferry(admitted_, [&] { api_->register_images(&descriptor.binary); });
}

void OmpTarget::admit(const VendorGpu& gpu) {
  const std::scoped_lock lock(mutex_);
  admitted_.insert(gpu);
}

std::vector<std::string> OmpTarget::bring_up(const Elf64_Ehdr& header) {
  const std::scoped_lock lock(mutex_);
  // The copy becomes a part of a descriptor, and so is never freed.
  const std::string_view elf(reinterpret_cast<const char*>(new Elf64_Ehdr(header)), sizeof header);
  unregister_if([](const Descriptor&) { return true; }); // No descriptor has an image for the new devices.
  // With no entries, a descriptor is never loaded, and so stands in no device's way.
  auto& opener =
      ever_registered_.emplace_back(std::make_shared<Descriptor>(std::vector<std::string>(), NamesByElf{{elf, {}}}));
  register_descriptor(*opener);

  names_.resize(api_->device_count());
  for (std::size_t device = 0; device < names_.size(); ++device)
    names_[device] = api_->unique_name(static_cast<int>(device));
  pending_.clear();
  return names_;
}

int OmpTarget::bring_up_gpu(const Elf64_Ehdr& header, const std::function<bool(const void*)>& owns) {
  const std::vector<std::string> names = bring_up(header);
  for (int number = static_cast<int>(names.size()); number-- > 0;) {
    void* memory =
        names[number].starts_with(header.e_machine == EM_CUDA ? "CUDA" : "AMDGPU") ? allocate(number, 1) : nullptr;
    if (memory == nullptr)
      continue;
    const bool is_wanted = owns(memory);
    free(number, memory);
    if (is_wanted)
      return number;
  }
  return -1;
}

void OmpTarget::set_image_source(int device, ImageSource source) {
  const std::scoped_lock lock(mutex_);
  sources_[device] = std::move(source);
}

void OmpTarget::forget_images(int device) {
  std::unique_lock lock(mutex_);
  sources_.erase(device);
  const std::map<const Program*, Descriptor*> before = registered_;
  unregister_if([&](const Descriptor& descriptor) { return descriptor.devices.contains(device); });
  const std::vector<std::string> names = names_;
  lock.unlock();
  // Load those programs on the CPU devices again now, since later in `exit` LLVM's loader is gone.
  for (const auto& [program, descriptor] : before)
    for (const int other : descriptor->devices)
      if (other != device && descriptor->devices.contains(device) && is_host(names[other]))
        load(other, *program);
}

void OmpTarget::register_program(const Program& program) {
  NamesByElf elves;
  std::set<int> devices;
  for (const auto& [device, source] : sources_)
    if (const Elf elf = source(program); !elf.bytes.empty()) {
      elves.emplace(elf.bytes, program.symbols_for(elf.family));
      devices.insert(device);
    }
  const auto old = registered_.find(&program);
  unregister_if(
      [stale = old != registered_.end() ? old->second : nullptr](const Descriptor& d) { return &d == stale; });

  Descriptor& descriptor = *ever_registered_.emplace_back(std::make_shared<Descriptor>(program.symbols, elves));
  descriptor.devices = devices;
  register_descriptor(descriptor);
  registered_[&program] = &descriptor;
  pending_.merge(devices);
}

bool OmpTarget::has_image(int device, const Program& program) const {
  const auto found = registered_.find(&program);
  return found != registered_.end() && found->second->devices.contains(device);
}

std::shared_lock<std::shared_mutex> OmpTarget::ready(int device, const Program* program) {
  for (;;) {
    if (std::shared_lock reading(mutex_);
        !pending_.contains(device) && (program == nullptr || has_image(device, *program)))
      return reading;
    const std::scoped_lock writing(mutex_);
    if (program != nullptr && !sources_.contains(device))
      fail("the process is ending, and this device has shut down: launch on ferry::Device::cpu()");
    if (program != nullptr && !has_image(device, *program)) {
      register_program(*program);
      if (!has_image(device, *program))
        fail("the device can no longer load the kernels of ", program->source);
    }
    // A device aborts on a descriptor that has no image for it. Unregister those until their next launch.
    unregister_if([&](const Descriptor& descriptor) { return !descriptor.devices.contains(device); });
    on_behalf_of_ferry(admitted_, [&] { api_->unique_name(device); }); // Any use of a device loads its images.
    adopt_host_images();
    pending_.erase(device);
  }
}

void* OmpTarget::allocate(int device, std::size_t bytes) {
  const auto lock = ready(device);
  return api_->allocate(bytes, device);
}

void OmpTarget::free(int device, void* memory) {
  const auto lock = ready(device);
  api_->free(memory, device);
}

void* OmpTarget::allocate_pinned(int device, std::size_t bytes) {
  const auto lock = ready(device);
  return api_->allocate_pinned(bytes, device);
}

void OmpTarget::upload(int device, void* to, const void* from, std::size_t bytes) {
  const auto lock = ready(device);
  if (api_->copy(to, from, bytes, 0, 0, device, api_->host()) != 0)
    fail("libomptarget could not copy ", bytes, " bytes to the device");
}

void OmpTarget::download(int device, void* to, const void* from, std::size_t bytes) {
  const auto lock = ready(device);
  if (api_->copy(to, from, bytes, 0, 0, api_->host(), device) != 0)
    fail("libomptarget could not copy ", bytes, " bytes from the device");
}

void OmpTarget::copy(int device, void* to, const void* from, std::size_t bytes) {
  const auto lock = ready(device);
  if (api_->copy(to, from, bytes, 0, 0, device, device) != 0)
    fail("libomptarget could not copy ", bytes, " bytes within the device");
}

void OmpTarget::launch(int device, const LoadedKernel& kernel, const Geometry& geometry,
                       std::span<std::uint64_t> slots) {
  assert(slots.size() <= slot_sizes.size() && "a larger argument block is passed by address");
  const auto lock = ready(device, kernel.program);
  KernelArguments arguments{.count = static_cast<std::uint32_t>(slots.size()),
                            .bases = slots.data(),
                            .pointers = slots.data(),
                            .sizes = slot_sizes.data(),
                            .types = slot_types.data(),
                            .teams = geometry.grid,
                            .threads = geometry.block,
                            .dynamic_shared = kernel.shared_bytes};
  void* key = registered_.at(kernel.program)->entries[kernel.symbol].address;
  SourceLocation nowhere;
  if (api_->launch(&nowhere, device, static_cast<std::int32_t>(geometry.grid[0]),
                   static_cast<std::int32_t>(geometry.block[0]), key, &arguments) != 0)
    fail("libomptarget could not launch a kernel of ", kernel.program->source);
}

} // namespace ferry::runtime
