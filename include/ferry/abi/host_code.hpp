// How the files that the plugin compiles find each other's guarded code. None of it needs the linker's help.
//
// A function has a *lazy copy*, which may be entered and left with arrays on a device (see lazy.hpp). Guarded code
// finds the copy through a prefix, which lies just before whichever function the linker or the loader has chosen.
// Unguarded code enters it through a *gate*: a byte that the original tests first. The runtime opens a function's gate
// if it may lead to a launch in another file, and all gates while data is staged.
//
// These records never grow. A file with no launch refers to the runtime weakly.
#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry::abi {

struct FunctionPrefix {
  std::int32_t to_copy, to_gate; ///< In bytes, from the function.
  std::uint64_t magic;
};
inline constexpr std::uint64_t prefix_magic = 0x0b0f'7972'7265'66cc;

// The bits of a gate.
inline constexpr std::uint8_t leads_to_launch = 1, serves_staged_data = 2;
inline constexpr std::uint8_t is_known_to_runtime = 4; ///< Without it, the file's weak references may be null.

/// An edge of the program's call graph, whose nodes are hashes: of a function's name, or of a way to call through a
/// pointer. A collision can only open a gate needlessly.
struct CallEdge {
  std::uint32_t caller, callee;
};
inline constexpr std::uint32_t launch_node = 0; ///< The callee of a function that launches or stages.

/// A function of the source, for comparison with what kernels were compiled from (see `Manifest::borrowed`).
struct DefinitionHash {
  std::uint64_t name, contents;
};

struct HostCode {
  std::uint8_t* gates;
  const CallEdge* edges;
  const Extent* globals; ///< The file's global arrays. Their counts are bytes.
  const DefinitionHash* definitions;
  std::uint32_t gate_count, edge_count, global_count, definition_count;
  std::uint32_t first_node; ///< The node of the first gate. Those of the others follow on.
};

#pragma GCC visibility push(default)
extern "C" {

void ferry_v1_add_host_code(const HostCode* code) noexcept;
void ferry_v1_remove_host_code(const HostCode* code) noexcept;

/// Returns the function's lazy copy. If it has none, this makes the function itself safe to call, and returns that.
const void* ferry_v1_callee(const void* function, bool only_reads) noexcept;
/// Whether nothing is staged, and the thread has nothing on a device. A lazy copy may then call its original.
bool ferry_v1_is_idle() noexcept;

/// These tell of the arrays among a function's variables, so that a launch can check the pointers into them.
void ferry_v1_begin_local(const void* start, std::uint64_t bytes) noexcept;
void ferry_v1_end_local(const void* start) noexcept;
/// Precedes a jump that leaves frames without ending their variables.
void ferry_v1_forget_locals() noexcept;
}
#pragma GCC visibility pop

} // namespace ferry::abi
