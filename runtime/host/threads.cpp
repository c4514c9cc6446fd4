#include "host/threads.hpp"

#include "core/blocked_signals.hpp"
#include "core/failure.hpp"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cassert>
#include <filesystem>
#include <fstream>
#include <mutex>

namespace ferry::runtime {
namespace {

constexpr const char* thread_folders = "/proc/self/task";

/// A program's threads inherit its file name, which cannot hold a slash. The threads of NVIDIA's driver have names such
/// as "cuda0000140000b".
bool is_service_thread(const std::string& name) {
  constexpr std::string_view driver = "cuda";
  return name.starts_with("ferry/") || name == "cuda-EvtHandlr" ||
         (name.starts_with(driver) && name.size() >= driver.size() + 8 &&
          name.find_first_not_of("0123456789abcdef", driver.size()) == std::string::npos);
}

/// The name that one of the program's threads has inside `StartingServiceThreads`.
std::string borrowed_name(const std::string& thread_id) { return "ferry/" + thread_id; }

struct Census {
  std::mutex mutex;
  std::size_t all = 0, of_program = 0;

  void take() {
    all = of_program = 0;
    std::error_code ignored;
    for (const auto& folder : std::filesystem::directory_iterator(thread_folders, ignored)) {
      std::string name;
      std::getline(std::ifstream(folder.path() / "comm"), name);
      ++all;
      of_program += is_service_thread(name) && name != borrowed_name(folder.path().filename()) ? 0 : 1;
    }
  }
};

} // namespace

std::thread start_service_thread(const char* name, std::function<void()> work) {
  assert(is_service_thread(name) && "`has_other_threads` tells Ferry's threads by their names");
  const BlockedSignals blocked;
  std::thread thread(std::move(work));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

// A new thread has the name of the one that started it.
StartingServiceThreads::StartingServiceThreads() {
  pthread_getname_np(pthread_self(), name_.data(), name_.size());
  pthread_setname_np(pthread_self(), borrowed_name(std::to_string(gettid())).c_str());
}

StartingServiceThreads::~StartingServiceThreads() { pthread_setname_np(pthread_self(), name_.data()); }

bool has_other_threads() {
  // The folder has a link for each thread, and two more. Service threads never end, so while that number stays the
  // same, the program has no more threads than it had.
  struct stat folder{};
  if (stat(thread_folders, &folder) != 0)
    return true;
  auto& census = immortal<Census>();
  const std::scoped_lock lock(census.mutex);
  if (folder.st_nlink != census.all + 2)
    census.take();
  return census.of_program != 1;
}

} // namespace ferry::runtime
