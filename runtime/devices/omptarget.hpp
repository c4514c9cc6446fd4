// libomptarget, opened at first use. It aborts on nearly every failure, so this class never lets one arise.
#pragma once

#include "devices/backend.hpp"
#include "devices/omptarget_library.hpp"

#include <elf.h>

#include <functional>
#include <map>
#include <set>
#include <shared_mutex>

namespace ferry::runtime {

/// Returns the header of an ELF file that has nothing in it, for `OmpTarget::bring_up`.
Elf64_Ehdr bare_elf_header(Elf64_Half type, Elf64_Half machine);

/// Devices go by libomptarget's numbers. Any thread may call any method.
class OmpTarget {
public:
  OmpTarget();

  struct Elf {
    abi::Family family{};
    std::string_view bytes;
  };
  /// Gives the linked ELF image that a device runs for a program; empty if it has none.
  using ImageSource = std::function<Elf(const Program&)>;

  /// Makes libomptarget start the devices that suit the header. Returns the unique names of all its devices, by number.
  std::vector<std::string> bring_up(const Elf64_Ehdr& header);
  /// Does the same for one GPU, which must have been admitted, and returns its number, or -1. The names hold UUIDs,
  /// which the slices of one GPU share, so this allocates a byte on each device of the vendor's and asks `owns` of
  /// that.
  int bring_up_gpu(const Elf64_Ehdr& header, const std::function<bool(const void*)>& owns);
  static bool is_host(std::string_view name) { return !name.starts_with("CUDA") && !name.starts_with("AMDGPU"); }
  /// Allows libomptarget to start a GPU. It starts no other.
  void admit(const VendorGpu& gpu);
  /// Says how a device gets its images. One that never launches through libomptarget needs none.
  void set_image_source(int device, ImageSource source);
  /// Unregisters the device's images. It launches nothing after that.
  void forget_images(int device);

  void* allocate(int device, std::size_t bytes);
  void free(int device, void* memory);
  void* allocate_pinned(int device, std::size_t bytes);
  void upload(int device, void* to, const void* from, std::size_t bytes);
  void download(int device, void* to, const void* from, std::size_t bytes);
  void copy(int device, void* to, const void* from, std::size_t bytes);
  /// Returns when the kernel has finished.
  void launch(int device, const LoadedKernel& kernel, const Geometry& geometry, std::span<std::uint64_t> slots);

  /// Loads a program ahead of its first launch.
  void load(int device, const Program& program) { ready(device, &program); }

private:
  struct Api;
  struct Descriptor;

  /// Returns a lock under which `device` has nothing left to load, and has loaded `program` if that is given.
  std::shared_lock<std::shared_mutex> ready(int device, const Program* program = nullptr);
  [[nodiscard]] bool has_image(int device, const Program& program) const;
  void register_descriptor(Descriptor& descriptor);
  void register_program(const Program& program);
  void unregister_if(const std::function<bool(const Descriptor&)>& unwanted);

  const Api* api_;
  std::shared_mutex mutex_;
  std::vector<std::string> names_;
  std::set<VendorGpu> admitted_;
  std::map<int, ImageSource> sources_;
  /// The devices that will try to load every registered descriptor at their next use.
  std::set<int> pending_;
  std::map<const Program*, Descriptor*> registered_;
  std::vector<std::shared_ptr<Descriptor>> ever_registered_;
};

} // namespace ferry::runtime
