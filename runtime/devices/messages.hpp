// Puts what kernels send to the host into words: their faults and their output.
#pragma once

#include <ferry/abi/kernel.hpp>
#include <ferry/abi/manifest.hpp>

#include <span>

namespace ferry::runtime {

/// The first and the end of some dimensions, such as those that a launch has folded.
using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Returns the message for what an inspection has found in a leaf. See `abi::InspectedLeaf::collision`.
std::string describe_collision(const abi::Plan& plan, const abi::CallSite& site, std::size_t leaf,
                               std::uint64_t collision, const Ranges& dimensions, const Ranges& folded);

/// Returns the message for a fault. `when` stands between the kernel's name and the index, as in "failed".
std::string describe_fault(const abi::FaultRecord& record, const abi::Plan& plan, const abi::CallSite& site,
                           const char* when, const Ranges& folded = {});

/// Text for `stdout`, or for `stderr`.
struct Printed {
  bool is_error;
  std::string text;
};

/// Returns the text of a kernel's `printf` calls, in the order of the serial loop. A call whose pieces are not all
/// there is left out.
std::vector<Printed> format_output(std::span<const abi::OutputPiece> pieces, const abi::Plan& plan);

} // namespace ferry::runtime
