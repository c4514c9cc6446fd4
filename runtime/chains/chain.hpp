// A run of launches over the same indices, in which no index touches what another writes in any of them. One kernel can
// do all their work, wherever in the program they come from.
#pragma once

#include "chains/links.hpp"
#include "devices/batch.hpp"
#include "devices/calculator.hpp"

namespace ferry::runtime {

class Chain {
public:
  /// Some leaves of the launches, which are the same array to each index.
  struct Array {
    HostRange used;
    std::uintptr_t start = 0; ///< Of the element of index 0.
    Elements elements;
    unsigned uses = 0;
    bool is_written = false;
    bool is_made_here = false; ///< The first launch that uses it writes it.
    bool is_freed = false;     ///< Nothing will read it after the chain.
  };
  struct Part {
    const LinkPlan* plan;
    std::size_t first_leaf; ///< Into `array_numbers`.
    bool takes_two;         ///< Each thread has two indices, a grid apart. Otherwise it has one.
  };
  static constexpr std::uint8_t no_array = UINT8_MAX;

  /// Whether the launch could start a chain.
  static bool suits(const KernelLaunch& request);
  /// Returns false, and leaves the launch out, unless it can go on with the chain. It must suit one.
  bool add(const KernelLaunch& request);
  /// Notes that the program has no more use for some memory.
  void note_freed(HostRange memory);
  void clear();
  [[nodiscard]] bool is_empty() const { return launches.is_empty() && lead.is_empty(); }

  /// The grid of the kernel that would do all the work.
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  /// Roughly what that kernel would save.
  [[nodiscard]] std::chrono::nanoseconds saving() const;
  /// Such as "scale + add".
  std::string names();
  /// Lists all that the kernel's code depends on.
  void describe(std::vector<std::uint64_t>& key);

  /// Returns the argument block of `lead`, which must not be empty.
  Calculation calculation();

  Batch lead; ///< A launch of the calculator that comes before the others, or nothing.
  Batch launches;
  std::vector<Part> parts;
  std::vector<Array> arrays;
  std::vector<std::uint8_t> array_numbers; ///< For each leaf of each part.

private:
  /// Whether a loop begins its next round with the launch. The two kernels that meet there are remembered, if they meet
  /// nowhere else, so that the loop's chains fall into step again after any of them was cut short.
  bool starts_again(const KernelLaunch& request);
  bool has_room_for(const KernelLaunch& request, bool takes_two);
  /// Returns the array that the use belongs to, which may be a new one, or nothing if it conflicts with one.
  std::optional<std::size_t> array_for(const Array& use);

  Geometry geometry_;
  bool has_pairs_ = false;
  /// The chain began within the life of a scratch array. It ends with that life, so that the next has all of one.
  bool is_out_of_step_ = false;
  bool has_restarted_ = false,
       restarts_ = false; ///< Whether the chain before this one, and this, came back to its start.
};

} // namespace ferry::runtime
