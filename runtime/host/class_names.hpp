// Names the class of a polymorphic object, for a message.
#pragma once

#include <cstdint>
#include <string>

namespace ferry::runtime {

/// Returns "a 'Name'" if the virtual table has type information, and otherwise words that say it is unknown.
/// It reads only what it has found to be there.
std::string describe_class(std::uintptr_t table);

} // namespace ferry::runtime
