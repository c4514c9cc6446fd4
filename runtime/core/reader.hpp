// The one reader of what object files store. It turns every released format into today's records, so that nothing
// else in the runtime has to know of versions.
#pragma once

#include "core/images.hpp"

#include <ferry/abi/manifest.hpp>

namespace ferry::runtime {

struct ModuleContents {
  abi::Manifest manifest;
  std::vector<Image> images;
};

/// Fails if the module is damaged, or if it needs a later runtime.
ModuleContents read_module(const abi::Module& module);

} // namespace ferry::runtime
