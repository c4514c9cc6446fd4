// Reads the device code that an object file embeds, in LLVM's offload binary format.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace ferry::runtime {

/// The kernels of one source file, compiled for one architecture.
struct Image {
  abi::Family family;
  bool is_ptx;
  std::string arch;
  std::string bytes;
  std::string source;
  std::string entry; ///< The symbol of its only entry, if each has an image of its own.
  /// The sizes of that entry's shared variables, and of each thread's local ones.
  std::uint32_t shared_bytes = 0, private_bytes = 0;

  [[nodiscard]] const char* form() const {
    if (family == abi::Family::opencl)
      return "SPIR-V";
    return is_ptx ? "PTX" : "machine code";
  }
};

/// Reads LLVM offload binaries that lie end to end. Fails on any that is damaged.
std::vector<Image> unpack_images(std::string_view packed);
/// Searches the bytes of a program, a library or an object file for Ferry's images.
std::vector<Image> find_images(std::string_view file);

} // namespace ferry::runtime
