// The pages that fences protect. A fault on them ends the program with a complaint. The program's other faults go to
// the handler that they had before.
#pragma once

#include "core/range_set.hpp"

#include <string>

namespace ferry::runtime {

enum class Protection : std::uint8_t {
  granted,
  needless, ///< The memory is read-only as it is.
  refused,  ///< The system refused, or the process would run out of mappings.
};

/// Makes `pages`, which lie in `array`, read-only. Several owners may have the same ones.
Protection protect_pages(const void* owner, HostRange pages, HostRange array, std::string complaint);
/// Switches between read-only and no access. The pages must have only one owner.
void let_pages_be_read(HostRange pages, bool may_be_read);
/// Makes the owner's pages writable again, except those that other owners have too.
void release_pages(const void* owner);

} // namespace ferry::runtime
