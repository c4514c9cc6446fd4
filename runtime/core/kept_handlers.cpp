#include "core/kept_handlers.hpp"

#include "core/failure.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace ferry::runtime {
namespace {

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* all) {
        static_cast<std::vector<std::string>*>(all)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

struct DriverLibraries {
  std::mutex mutex;
  std::set<std::string> paths;
};

} // namespace

KeptHandlers::KeptHandlers() : libraries_(loaded_libraries()) {
  for (int signal = 1; signal < NSIG; ++signal)
    sigaction(signal, nullptr, &actions_[signal]);
}

KeptHandlers::~KeptHandlers() {
  auto& drivers = immortal<DriverLibraries>();
  const std::scoped_lock lock(drivers.mutex);
  for (const std::string& path : loaded_libraries())
    if (std::ranges::find(libraries_, path) == libraries_.end())
      drivers.paths.insert(path);

  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction now{};
    Dl_info owner{};
    if (sigaction(signal, nullptr, &now) != 0 || now.sa_handler == actions_[signal].sa_handler ||
        dladdr(reinterpret_cast<void*>(now.sa_handler), &owner) == 0 || !drivers.paths.contains(owner.dli_fname))
      continue;
    // Intel's driver for GPUs moves shared memory by this signal, and passes other faults on. A crash report's handler
    // differs in that it runs only once.
    if (signal != SIGSEGV || (now.sa_flags & SA_RESETHAND) != 0)
      sigaction(signal, &actions_[signal], nullptr);
  }
}

} // namespace ferry::runtime
