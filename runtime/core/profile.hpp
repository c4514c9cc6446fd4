// FERRY_PROFILE: a timeline in Chrome's trace format, which Perfetto opens, and a summary on stderr.
#pragma once

#include <ferry/abi/manifest.hpp>

#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace ferry::runtime {

using Clock = std::chrono::steady_clock;

class Profile {
public:
  enum class Kind : std::uint8_t { kernel, to_device, to_host, wait, proof };

  struct Event {
    Kind kind;
    std::optional<abi::DeviceId> device; ///< Nothing for the host's own work.
    std::string name, place;
    Clock::time_point start, end;
    std::uint64_t bytes = 0;
  };

  /// Records the host's work on a call's behalf, from now to the end of its scope.
  class Timer {
  public:
    Timer(Kind kind, const std::string& name, const abi::CallSite& site);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

  private:
    std::optional<Event> event_;
  };

  /// Returns null unless FERRY_PROFILE is set. Fails if its file cannot be written.
  static Profile* active();

  /// Events are written to the file in batches, so the memory in use does not grow with the length of a run.
  void record(const Event& event);

private:
  struct Total {
    std::uint64_t count = 0, bytes = 0;
    Clock::duration time{};
  };

  explicit Profile(const std::string& path);
  void flush();
  void print_summary() const;
  /// Ends the file and prints the summary. It runs after the destructors of all that depends on this library.
  [[gnu::destructor]] static void conclude();

  std::mutex mutex_;
  std::string path_;
  int file_;
  int process_;
  std::string unwritten_;
  bool is_damaged_ = false;
  Clock::time_point origin_ = Clock::now();
  std::set<int> tracks_;
  std::map<std::pair<Kind, std::string>, Total> totals_;
};

} // namespace ferry::runtime
