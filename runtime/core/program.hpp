// The runtime's copy of what an object file embeds.
#pragma once

#include "core/images.hpp"

#include <ferry/abi/manifest.hpp>

#include <deque>
#include <mutex>
#include <string>
#include <vector>

namespace ferry::runtime {

/// The manifest and images of one source file. It lasts as long as the process, so that the library which held the
/// module may be closed.
struct Program {
  /// Fails on a module that is damaged, or from a later Ferry.
  explicit Program(const abi::Module& module);
  /// Makes an empty program, for a tool that has a file's images but no module.
  explicit Program(std::string source) : source(std::move(source)) {}

  std::string source;
  std::uint64_t checksum = 0;
  abi::Manifest manifest;
  std::vector<Image> images;
  /// The entries of all variants and targets, sorted.
  std::vector<std::string> symbols;

  /// The program must have an image for the family.
  [[nodiscard]] const abi::Target& target(abi::Family family) const;
  /// Returns `symbols`, with an empty name in place of each that the family's images lack.
  [[nodiscard]] std::vector<std::string> symbols_for(abi::Family family) const;
  /// Returns the position in `symbols` of a variant's entry.
  [[nodiscard]] std::size_t symbol_of(const abi::Variant& variant) const;
  /// Lists the architectures that it has images for, such as "sm_90, cpu".
  [[nodiscard]] std::string architectures() const;
};

/// The modules that are loaded. None is read before it is needed.
class Programs {
public:
  void add(abi::Module& module);
  void remove(abi::Module& module);

  /// Reads the module at its first use, and fails if it cannot.
  const Program& of(abi::Module& module);
  /// Reads every module, and returns the programs that have kernels.
  std::vector<const Program*> with_code();

private:
  const Program& read(abi::Module& module);

  std::mutex mutex_;
  std::vector<abi::Module*> modules_;
  std::deque<Program> programs_;
};

} // namespace ferry::runtime
