#include "gpu/code.hpp"

#include "gpu/violation.hpp"

#include "llvm-c/Disassembler.h"
#include "llvm-c/Target.h"
#include "llvm/Object/ELFObjectFile.h"

namespace emulator {
namespace {

template <class T> T or_refuse(llvm::Expected<T> value) {
  if (!value)
    throw Violation(llvm::toString(value.takeError()));
  return std::move(*value);
}

/// The emulated GPUs have SRAM ECC and no XNACK, as AMD ships them.
void require_match(const llvm::object::ELF64LEObjectFile& object, const std::string& architecture) {
  using namespace llvm::ELF;
  const auto& header = object.getELFFile().getHeader();
  if (header.e_machine != EM_AMDGPU || header.e_type != ET_DYN ||
      header.e_ident[EI_ABIVERSION] < ELFABIVERSION_AMDGPU_HSA_V5 ||
      header.e_ident[EI_ABIVERSION] > ELFABIVERSION_AMDGPU_HSA_V6)
    throw Violation("it is not a code object of version 5 or 6");
  if (object.tryGetCPUName() != architecture ||
      (header.e_flags & EF_AMDGPU_FEATURE_XNACK_V4) == EF_AMDGPU_FEATURE_XNACK_ON_V4 ||
      (header.e_flags & EF_AMDGPU_FEATURE_SRAMECC_V4) == EF_AMDGPU_FEATURE_SRAMECC_OFF_V4)
    throw Violation("it is for another GPU");
}

std::shared_ptr<Allocation> load_segments(const llvm::object::ELF64LEFile& file) {
  const auto segments = or_refuse(file.program_headers());
  u64 size = 1;
  for (const auto& segment : segments)
    size = std::max<u64>(size, segment.p_vaddr + segment.p_memsz);
  std::shared_ptr<Allocation> memory = AddressSpace::get().allocate(Allocation::Kind::code, size);
  std::memset(memory->bytes.get(), 0, size);
  for (const auto& segment : segments)
    if (segment.p_type == llvm::ELF::PT_LOAD)
      llvm::copy(or_refuse(file.getSegmentContents(segment)),
                 reinterpret_cast<u8*>(memory->bytes.get()) + segment.p_vaddr);

  for (const auto& section : or_refuse(file.sections()))
    if (section.sh_type == llvm::ELF::SHT_RELA)
      for (const auto& relocation : or_refuse(file.relas(section))) {
        if (relocation.getType(false) != llvm::ELF::R_AMDGPU_RELATIVE64)
          throw Violation("it needs a symbol from elsewhere");
        const u64 address = memory->address + relocation.r_addend;
        std::memcpy(memory->bytes.get() + relocation.r_offset, &address, sizeof address);
      }
  return memory;
}

std::shared_ptr<void> open_disassembler(const std::string& architecture) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
  });
  return {LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", architecture.c_str(), nullptr, 0, nullptr, nullptr),
          LLVMDisasmDispose};
}

} // namespace

Code::Code(std::string_view elf, const std::string& architecture) : architecture_(architecture) {
  const auto object = or_refuse(llvm::object::ELF64LEObjectFile::create({elf, "a code object"}));
  require_match(object, architecture);
  memory_ = load_segments(object.getELFFile());
  for (const llvm::object::ELFSymbolRef symbol : object.getDynamicSymbolIterators()) {
    const llvm::StringRef name = or_refuse(symbol.getName());
    const u64 address = memory_->address + or_refuse(symbol.getValue());
    const auto* descriptor = reinterpret_cast<const llvm::amdhsa::kernel_descriptor_t*>(memory_->at(address));
    symbols_.push_back({name.str(), address, name.ends_with(".kd") ? descriptor : nullptr});
  }
}

Code::~Code() { AddressSpace::get().free(memory_->address); }

const Instruction& Code::decode(u64 address) {
  if (address % 4 != 0 || !memory_->holds(address, 4))
    throw Violation("the wave has left its code object");
  if (!disassembler_) {
    disassembler_ = open_disassembler(architecture_);
    decoded_.resize(memory_->size / 4);
  }
  std::array<char, 256> line{};
  const u64 offset = address_in_file(address);
  const unsigned size = LLVMDisasmInstruction(disassembler_.get(), reinterpret_cast<u8*>(memory_->at(address)),
                                              memory_->size - offset, offset, line.data(), line.size());
  if (size == 0)
    throw Violation("these bytes are no instruction");

  Instruction instruction{.size = size, .text = llvm::StringRef(line.data()).trim().str()};
  for (const auto bind : {bind_control, bind_scalar, bind_cross_lane, bind_matrices, bind_vector, bind_access}) {
    Assembly assembly(instruction.text);
    instruction.run = bind(assembly);
    if (!instruction.run || assembly.has_modifiers())
      continue;
    for (const Operand& operand : assembly.operands)
      instruction.used |= operand.registers();
    return *(decoded_[offset / 4] = std::make_unique<Instruction>(std::move(instruction)));
  }
  throw Violation("the emulator does not know the instruction '", instruction.text, "'");
}

} // namespace emulator
