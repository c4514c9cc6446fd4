// Finds which leaf each of an entry's loads and stores goes to, by following the addresses in its argument block.
#pragma once

#include "chains/links.hpp"
#include "chains/ptx_module.hpp"

#include <optional>

namespace ferry::runtime {

struct PtxAccesses {
  /// `block` is the name of the entry's second parameter. `takes_two` is as in `Chain::Part`.
  PtxAccesses(std::span<const PtxLine> lines, std::string_view block, const LinkPlan& plan, bool takes_two);

  struct Access {
    std::uint32_t leaf;
    bool is_second; ///< It is for the thread's second index.
  };
  std::vector<std::optional<Access>> of_lines;
  /// For each leaf, whether `of_lines` has all its accesses, and each is a plain one of a whole register of the size
  /// that the plan has for its elements.
  std::vector<bool> is_plain;
};

} // namespace ferry::runtime
