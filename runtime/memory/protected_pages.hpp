// The pages that fences protect. A fault on them ends the program with a complaint. The program's other faults go to
// the handler that they had before.
#pragma once

#include "core/range_set.hpp"

#include <string>

namespace ferry::runtime {

enum class Protection : std::uint8_t {
  granted,
  needless, ///< The memory is read-only as it is.
  refused,  ///< By the system, or since the process would run out of mappings.
};

/// Makes `pages`, which lie in `array`, read-only. Several owners may have the same ones.
Protection protect_pages(const void* owner, HostRange pages, HostRange array, std::string complaint);
/// For pages with one owner.
void let_pages_be_read(HostRange pages, bool may_be_read);
/// Makes them writable again, but for those of other owners.
void release_pages(const void* owner);

} // namespace ferry::runtime
