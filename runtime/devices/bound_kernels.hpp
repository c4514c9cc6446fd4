// Binds each call site to its kernel on one device, and loads that kernel's code.
#pragma once

#include "chains/links.hpp"
#include "core/range_set.hpp"
#include "devices/backend.hpp"
#include "devices/messages.hpp"
#include "devices/precedents.hpp"
#include "levels/blueprint.hpp"
#include "prover/usage.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

namespace ferry::runtime {

struct BoundFusion;

/// A plan's launch values, by the phase of a launch that stores them.
struct SortedValues {
  explicit SortedValues(const abi::Plan& plan);

  std::vector<const abi::Value*> copied, numbers, bounds, addresses, of_levels;
  const abi::Value* late_bits = nullptr;
};

/// What a kernel has besides if some of its leaves are levels.
struct BoundLevels {
  BoundLevels(const abi::Module& module, const abi::CallSite& site, const abi::Plan& plan);

  std::vector<Component> components;
  abi::Plan surveyed; ///< The plan with no access that can race. See `LaunchLevels::survey`.
  Proofs surveys;
  Precedents precedents;
  /// What `find_meeting` has said, by the keys of the two sides.
  std::map<std::pair<std::array<std::uint64_t, 6>, std::array<std::uint64_t, 6>>,
           std::optional<std::pair<std::uint32_t, std::uint32_t>>>
      meetings;
};

struct BoundKernel;
/// A fault names its launch by the address of such a record.
struct LaunchTag {
  const BoundKernel* kernel;
  Ranges folded;
  Ranges inspected; ///< The launch's own dimensions, if the kernel may report a collision.

  bool operator<(const LaunchTag& other) const {
    return std::tie(folded, inspected) < std::tie(other.folded, other.inspected);
  }
};

/// Returns the message for a fault that a kernel has recorded.
std::string describe_late_fault(const abi::FaultRecord& record);

/// All that the runtime remembers of one call site's kernel on one device. What changes in it needs the device's lock,
/// but for the proofs.
struct BoundKernel {
  BoundKernel(const Program& program, const abi::CallSite& site, const abi::Plan& plan);

  const Program* program;
  const abi::CallSite* site;
  const abi::Plan* plan;
  std::vector<LoadedKernel> variants; ///< One for each of the plan's. Each is loaded at its first use.

  std::unique_ptr<BoundKernel> understudy;

  SortedValues values;
  std::vector<char> is_result;             ///< For each leaf, whether it only receives a reduction's value or a count.
  std::vector<std::uint32_t> pointers;     ///< The leaves that are raw pointers.
  std::vector<std::uint32_t> index_leaves; ///< The read-only leaves whose integers the summary depends on.

  /// A launch holds this lock from start to end, and takes it before any other. It alone protects the next five.
  std::mutex launching;
  Ranges folded; ///< Of the launch that is under way.
  std::set<LaunchTag> tags = {{.kernel = this}};
  Proofs proofs;
  Precedents precedents;
  std::unique_ptr<BoundLevels> levels; ///< Its first launch makes this, if it has levels.
  std::optional<LinkPlan> link_plan;

  /// The variant and the grid of the latest launch that took no schedule, and all that decided them.
  struct Choice {
    abi::Domain domain;
    abi::Assumptions known;
    const abi::Variant* variant = nullptr;
    Geometry geometry;
  } latest_choice{};

  unsigned results_to_keep = 0; ///< See `Scalars::reserve`.

  BoundFusion* fusion = nullptr;    ///< The fused kernel that this one is a part of, if any.
  std::size_t part = 0;             ///< Which part of it this one is.
  std::size_t first_fused_leaf = 0; ///< Where this part's leaves begin in `abi::Fusion::arrays`.
};

/// One fused kernel on one device.
struct BoundFusion {
  BoundFusion(const Program& program, const abi::Target& target, const abi::Fusion& record);

  const abi::Fusion* record;
  BoundKernel whole; ///< The fused kernel itself. Messages give it the call site of its first part.
  /// Where each of the plan's leaves is on the device, as far as the parts so far have shown.
  std::vector<ArrayUse> arrays;
  bool may_fault = false;
  abi::Assumptions known = 0; ///< The assumptions that are true of all the parts so far.
};

class BoundKernels {
public:
  BoundKernels(Backend& backend, abi::Family family, const std::string& device_name)
      : backend_(backend), family_(family), device_name_(device_name) {}

  /// Returns why the device cannot run a program's kernels, or an empty string if it can.
  [[nodiscard]] std::string obstacle_for(const Program& program) const;

  /// Returns the kernel of one of a program's call sites. Fails if the program has no code for this device.
  BoundKernel& bind(const Program& program, std::size_t site);

  /// Returns the code of one of the plan's variants, ready to launch. Unlike the others, this needs the device's lock.
  const LoadedKernel& load(BoundKernel& kernel, const abi::Variant& variant);

private:
  void find_fusion(std::size_t site, BoundKernel& kernel);

  Backend& backend_;
  abi::Family family_;
  const std::string& device_name_;
  std::mutex mutex_; ///< It protects the two maps, and not what they hold.
  std::unordered_map<const abi::CallSite*, BoundKernel> kernels_;
  std::unordered_map<const abi::Fusion*, BoundFusion> fusions_;
  std::array<std::atomic<BoundKernel*>, 64> recent_{}; ///< A cache of `kernels_` that needs no lock.
};

} // namespace ferry::runtime
