// A code object in a GPU's memory, and its instructions.
#pragma once

#include "gpu/operation.hpp"

#include "llvm/Support/AMDHSAKernelDescriptor.h"

namespace emulator {

struct Instruction {
  Operation run;
  RegisterSet used; ///< No load may still be filling these.
  unsigned size;
  std::string text;
};

class Code {
public:
  /// Throws a `Violation` unless the bytes are a code object for that architecture.
  Code(std::string_view elf, const std::string& architecture);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  struct Symbol {
    std::string name;
    u64 address;
    const llvm::amdhsa::kernel_descriptor_t* kernel; ///< Null unless the symbol is a kernel's descriptor.
  };
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] bool is_for_gfx90a() const { return architecture_ == "gfx90a"; }

  /// Decodes an instruction the first time that a wave comes to it. Throws a `Violation` if it is unknown.
  const Instruction& instruction_at(u64 address) {
    const u64 word = (address - memory_->address) / 4;
    return word < decoded_.size() && decoded_[word] ? *decoded_[word] : decode(address);
  }
  /// Returns the address as `llvm-objdump -d` shows it.
  [[nodiscard]] u64 address_in_file(u64 address) const { return address - memory_->address; }

private:
  const Instruction& decode(u64 address);

  std::string architecture_;
  std::shared_ptr<Allocation> memory_;
  std::vector<Symbol> symbols_;
  std::vector<std::unique_ptr<Instruction>> decoded_; ///< By the word at which each starts.
  std::shared_ptr<void> disassembler_;
};

} // namespace emulator
