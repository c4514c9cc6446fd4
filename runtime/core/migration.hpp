// Brings what earlier releases stored up to the present format.
#pragma once

#include <ferry/abi/manifest.hpp>

namespace ferry::runtime {

constexpr bool can_read_format(std::uint32_t version) { return version >= 1 && version <= abi::format_version; }

void migrate(abi::Manifest& manifest, std::uint32_t version);

} // namespace ferry::runtime
