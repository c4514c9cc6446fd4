// Keeps a driver from taking the program's signals. The compilers inside OpenCL's drivers install handlers for crash
// reports, over those of the program and even for signals that it ignores.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

namespace ferry::runtime {

/// At its end, puts back each handler that a driver has replaced meanwhile. A driver is any library that has been
/// loaded while one of these lived, so a handler that another of the program's threads installs stays.
class KeptHandlers {
public:
  KeptHandlers();
  KeptHandlers(const KeptHandlers&) = delete;
  KeptHandlers& operator=(const KeptHandlers&) = delete;
  ~KeptHandlers();

private:
  std::array<struct sigaction, NSIG> actions_{};
  std::vector<std::string> libraries_;
};

} // namespace ferry::runtime
