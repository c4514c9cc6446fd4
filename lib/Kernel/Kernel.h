// One kernel in one device module: what the plugin knows of it, and what each stage has made.
//
// Only the pipeline assigns to these members. It hands each stage the ones that the stage needs.
#pragma once

#include "Kernel/Arguments.h"
#include "Kernel/Code.h"
#include "Kernel/Signature.h"

namespace ferry {

/// Where a kernel reads and writes, and when it faults, in the form that the prover takes.
struct KernelSummary {
  abi::Summary Record; ///< Its `inputs` stay empty until the argument block is laid out.
  /// For each input of the summary, the number of its launch value.
  std::vector<unsigned> Inputs;
};

struct PrintFormats {
  std::vector<std::string> Texts;
  std::vector<uint32_t> ForErrors; ///< The numbers of those that go to `stderr`.
};

/// Another shape of a kernel's code, for launches whose hoisted checks pass and whose written arrays have one name.
struct Form {
  llvm::StringRef Name; ///< The end of its variant's symbol.
  KernelCode Code;
  /// Without this, the body still does the work of one index. With it, the body does all the work of one thread, on a
  /// grid with one axis.
  std::optional<abi::Mapping> Mapping;
  uint32_t IndicesPerThread = 1;
  bool SuitsAnyLaunch = false;
  abi::Assumptions OfRows = 0;  ///< What it assumes of the kernel's levels besides.
  abi::Schedule Record;         ///< Its `inputs` stay empty until the argument block is laid out.
  std::vector<unsigned> Inputs; ///< For each of those, the number of its launch value.
};

struct Kernel {
  KernelSignature Signature;          ///< From the plugin.
  KernelCode Code;                    ///< From the plugin. The stage `flatten` adds the helpers.
  PrintFormats Formats;               ///< From `printf`.
  KernelArguments Arguments;          ///< From `bind`.
  std::vector<abi::FaultSite> Faults; ///< From `number-faults`.
  KernelSummary Summary;              ///< From `summarize`.
  uint64_t PartialBytes = 0;          ///< From `strip`: the memory that each block needs for its reductions.
  std::vector<Form> Forms;            ///< From `reshape`, best first.
  uint32_t Understudy = abi::none;    ///< Its number among the module's kernels.

  /// All of the above that the runtime needs. The scheduler adds the argument block and the variants.
  [[nodiscard]] abi::Plan plan() const {
    return {.name = Signature.Name,
            .indices = Signature.Indices,
            .objects = Arguments.Objects,
            .leaves = Arguments.Leaves,
            .faults = Faults,
            .formats = Formats.Texts,
            .recursive = Code.isRecursive(),
            .team = Signature.Team,
            .partial_bytes = PartialBytes,
            .summary = Summary.Record,
            .error_formats = Formats.ForErrors,
            .is_vouched = Signature.isVouched(),
            .folded = Signature.Folded,
            .understudy = Understudy};
  }
};

} // namespace ferry
