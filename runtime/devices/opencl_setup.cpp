// Finds the OpenCL devices that have all that every kernel needs.

#include "core/settings.hpp"
#include "devices/opencl_backend.hpp"

namespace ferry::runtime {
namespace {

/// The questions that OpenCL 2 does not know are about things that it always has.
void require_basics(const OpenClDevice& device) {
  using Bits = OpenCl::Bits;
  const auto has = [&](OpenCl::Count which, Bits all, Bits otherwise = 0) {
    return (device.fact(which, otherwise) & all) == all;
  };
  constexpr Bits ordered_atomics = OpenCl::acquires_and_releases | OpenCl::has_device_scope;
  const std::string version = device.text(OpenCl::device_version); // "OpenCL 3.0", and then the vendor's words.
  if (version < "OpenCL 2.1")
    fail("its driver is for ", version, ", and Ferry needs 2.1");
  if (device.text(OpenCl::intermediate_languages).find("SPIR-V") == std::string::npos)
    fail("its driver takes no SPIR-V");
  if (!has(OpenCl::host_memory_abilities, 1) || !has(OpenCl::device_memory_abilities, 1))
    fail("it has no unified shared memory (", UnifiedMemory::extension, ")");
  if (device.fact<OpenCl::Count>(OpenCl::address_bits) != 64)
    fail("its addresses do not have 64 bits");
  if (device.fact<OpenCl::Count>(OpenCl::has_generic_space, 1) == 0)
    fail("it has no generic address space");
  if (!has(OpenCl::atomic_abilities, ordered_atomics, ordered_atomics))
    fail("its atomic operations cannot order memory between work-groups");
  if (!has(OpenCl::float_abilities, OpenCl::has_subnormals))
    fail("it takes subnormal numbers for zero");
}

} // namespace

void* open_opencl_loader() { return dlopen(OpenCl::soname, RTLD_NOW | RTLD_LOCAL); }

Discovery discover_opencl() {
  immortal<Settings>(); // A mistyped setting must fail here, and not be blamed on a device below.
  const InsideDriver inside;
  void* library = open_opencl_loader();
  if (library == nullptr)
    return {};
  Discovery found;
  std::ptrdiff_t gpus = 0; // They get the lowest numbers.
  const auto add_devices = [&] {
    const OpenCl api{.library = library};
    for (OpenCl::Handle platform : OpenCl::handles_from(api.list_platforms))
      for (OpenCl::Handle handle : OpenCl::handles_from(api.list_devices, platform, OpenCl::any_type)) {
        const OpenClDevice device{.api = api, .platform = platform, .handle = handle};
        if (const std::optional<Failure> failure = try_to([&] {
              require_basics(device);
              found.backends.insert(device.is_gpu() ? found.backends.begin() + gpus : found.backends.end(),
                                    make_opencl_backend(device));
              gpus += device.is_gpu() ? 1 : 0;
            }))
          found.obstacles.push_back(text(device.platform_name(), " offers the ", device.text(OpenCl::device_name),
                                         ", but ", failure->reason()));
      }
  };
  if (const std::optional<Failure> failure = try_to(add_devices))
    found.obstacles.push_back("OpenCL's loader is too old: " + failure->reason());
  return found;
}

} // namespace ferry::runtime
