// The parts of what ferry-info prints.
#pragma once

#include "core/program.hpp"

#include <span>

namespace ferry::info {

/// Lists the images in a program, a library or an object file, and returns them by source file.
std::vector<runtime::Program> report_images(const std::string& path);

/// Starts each device, and lists it with the image that it would take for each of `programs`, or with what is wrong.
void report_devices(std::span<const runtime::Program> programs);

} // namespace ferry::info
