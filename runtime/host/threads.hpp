// Starts Ferry's own threads, and tells them from the program's.
#pragma once

#include <functional>
#include <thread>

namespace ferry::runtime {

/// Starts one of Ferry's own threads, which never ends before the process and gets none of the program's signals. Its
/// name must begin with "ferry/".
std::thread start_service_thread(const char* name, std::function<void()> work);

/// Whether the program has a thread beside the calling one. Ferry's threads and those of NVIDIA's driver do not count.
/// It makes a system call, and says yes if in doubt.
bool has_other_threads();

} // namespace ferry::runtime
