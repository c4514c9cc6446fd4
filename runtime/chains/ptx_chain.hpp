// Writes the kernel that does a chain's work. It is the bodies of the launches' entries, one after another.
//
//   st.global.b64 [%rd7], %rd9;        mov.b64 %ferry_value2, %rd9;
//   ...                           =>   ...
//   ld.global.nc.b64 %rd4, [%rd3];     @!%ferry_has2 ld.global.b64 %ferry_value2, [%rd3];
//                                      mov.b64 %rd4, %ferry_value2;
//
// So an element that several launches use is *carried* in a register, and is stored once, or not at all if its array
// has been freed. Each instruction keeps its rounding, so the results have the same bits as those of the separate
// launches.
#pragma once

#include "chains/chain.hpp"
#include "chains/ptx_module.hpp"

namespace ferry::runtime {

/// A copy of all that the writer needs of a chain, since it runs on another thread.
struct ChainOutline {
  struct Part : Chain::Part {
    const PtxModule* module;
    std::string_view entry;
    std::size_t block_bytes;
    bool reduces;
  };
  std::optional<Calculation> lead;
  std::vector<Part> parts;
  std::vector<Chain::Array> arrays;
  std::vector<std::uint8_t> array_numbers;
  bool overlaps = false; ///< The kernel is to wait for the one before it.
};

inline constexpr const char* chain_entry = "ferry_chain";

/// Its argument block is those of the launches, end to end, and then that of the lead.
std::string write_chain(const ChainOutline& chain);

} // namespace ferry::runtime
