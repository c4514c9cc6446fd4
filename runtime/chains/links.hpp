// What decides whether a kernel's launches can be links of a chain (see chain.hpp).
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/manifest.hpp>

#include <span>

namespace ferry::runtime {

/// Says that index `i` touches nothing of a leaf but its own element, which is `stride` bytes at `start + i * stride`.
struct Elements {
  std::int64_t stride = 0; ///< Zero if that is not so.
  std::int64_t start = 0;
  /// The one access that the index makes to its element, however often. The size is zero if there are several.
  std::int64_t offset = 0, size = 0;
};

struct LinkPlan {
  /// `summary` must have its constants folded.
  LinkPlan(const abi::Summary& summary, std::size_t leaves);

  /// Notes where a part of the argument block has the addresses of leaves. `leaves` renumbers the plan's, if given.
  void add_addresses(const abi::Plan& plan, std::uint64_t offset = 0, std::span<const std::uint32_t> leaves = {});

  std::vector<Elements> elements; ///< For each leaf.
  struct Address {
    std::uint64_t position;
    std::uint32_t leaf;
  };
  std::vector<Address> addresses;
};

/// What one launch does with a leaf, in the device's addresses.
struct ArrayUse {
  const std::byte* origin = nullptr;
  HostRange used;
  bool is_written = false;
};

/// What a chain needs to know of a launch. The launch cannot fault, and its threads take indices as the tuned variant's
/// or the general one's do.
struct Link {
  const LinkPlan& plan;
  const abi::Variant& variant;
  std::span<const ArrayUse> arrays; ///< For each leaf.
};

} // namespace ferry::runtime
