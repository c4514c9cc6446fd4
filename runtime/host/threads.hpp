// Starts Ferry's own threads, and tells them from the program's.
#pragma once

#include <array>
#include <functional>
#include <thread>

namespace ferry::runtime {

/// Starts one of Ferry's own threads, which never ends before the process and gets none of the program's signals. Its
/// name must begin with "ferry/".
std::thread start_service_thread(const char* name, std::function<void()> work);

/// While this lives, the threads that the calling one starts count as Ferry's. It is for a library that leaves its
/// threads unnamed, as ROCm does.
class StartingServiceThreads {
public:
  StartingServiceThreads();
  StartingServiceThreads(const StartingServiceThreads&) = delete;
  StartingServiceThreads& operator=(const StartingServiceThreads&) = delete;
  ~StartingServiceThreads();

private:
  std::array<char, 16> name_{};
};

/// Whether the program has a thread beside the calling one. Ferry's threads and those of GPUs' drivers do not count.
/// It makes a system call, and says yes if in doubt.
bool has_other_threads();

} // namespace ferry::runtime
