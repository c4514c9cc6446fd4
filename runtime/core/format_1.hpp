// Reads the manifests that the first release wrote. Only reader.cpp uses this.
#pragma once

#include <ferry/abi/manifest.hpp>

#include <optional>
#include <string_view>

namespace ferry::runtime {

/// Returns the manifest as today's records, or nothing if the bytes are damaged.
std::optional<abi::Manifest> read_format_1(std::string_view bytes);

} // namespace ferry::runtime
