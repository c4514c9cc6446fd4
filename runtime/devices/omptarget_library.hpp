// Opens libomptarget so that it leaves the rest of the process alone.
//
// Left to itself, it starts the OpenMP runtime, which aborts on settings that it dislikes or beside another copy of
// itself, and may bind the thread to a core. It also makes a context on every GPU that an image suits, and opens
// NVIDIA's driver by a name that containers lack. It has no setting for any of that, so a few of its imports are
// redirected.
#pragma once

#include <functional>
#include <set>

namespace ferry::runtime {

/// Call it once. Fails if the library is not installed.
void* open_libomptarget();

/// Calls `work`. Meanwhile libomptarget believes that no image suits any NVIDIA GPU but those in `devices`.
void with_only_cuda_devices(const std::set<int>& devices, const std::function<void()>& work);

} // namespace ferry::runtime
