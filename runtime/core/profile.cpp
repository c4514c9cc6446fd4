#include "core/profile.hpp"

#include "core/failure.hpp"
#include "core/settings.hpp"
#include "core/traffic.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

namespace ferry::runtime {
namespace {

constinit std::atomic<Profile*> opened = nullptr;

/// In the order of `Profile::Kind`.
constexpr std::array<const char*, 5> kind_names = {"kernel", "to device", "to host", "wait", "proof"};

std::string json_string(std::string_view raw) {
  std::string result = "\"";
  for (const char c : raw) {
    if (c == '"' || c == '\\')
      result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return result + '"';
}

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

} // namespace

Profile::Profile(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)), process_(getpid()) {
  if (file_ < 0)
    fail("FERRY_PROFILE=", path, " cannot be written: ", std::strerror(errno));
  unwritten_ = R"([{"ph":"M","pid":1,"name":"process_name","args":{"name":"Ferry"}})";
}

Profile* Profile::active() {
  static Profile* const instance =
      immortal<Settings>().profile.empty() ? nullptr : opened = new Profile(immortal<Settings>().profile);
  return instance;
}

Profile::Timer::Timer(Kind kind, const std::string& name, const abi::CallSite& site) {
  if (active() != nullptr)
    event_ = {.kind = kind, .name = name, .place = location(site), .start = Clock::now()};
}

Profile::Timer::~Timer() {
  if (!event_)
    return;
  event_->end = Clock::now();
  active()->record(*event_);
}

void Profile::record(const Event& event) {
  const auto kind = static_cast<std::size_t>(event.kind);
  const int owner = event.device ? (static_cast<int>(event.device->family) * 1000) + event.device->ordinal : 0;
  const int track = (owner * 10) + static_cast<int>(kind) + 1;
  const std::scoped_lock lock(mutex_);
  if (tracks_.insert(track).second)
    unwritten_ += text(",\n", R"({"ph":"M","pid":1,"tid":)", track, R"(,"name":"thread_name","args":{"name":")",
                       event.device ? spell(*event.device) : "host", " ", kind_names.at(kind), "\"}}");
  unwritten_ += text(",\n", std::fixed, R"({"ph":"X","pid":1,"tid":)", track, R"(,"cat":")", kind_names.at(kind),
                     R"(","name":)", json_string(event.name), R"(,"ts":)", microseconds(event.start - origin_),
                     R"(,"dur":)", microseconds(event.end - event.start), R"(,"args":{"source":)",
                     json_string(event.place), R"(,"bytes":)", event.bytes, "}}");
  if (constexpr std::size_t batch = 1 << 16; unwritten_.size() > batch)
    flush();

  const bool is_of_kernel = event.kind == Kind::kernel || event.kind == Kind::proof;
  Total& total = totals_[{event.kind, is_of_kernel ? text(event.name, " (", event.place, ")") : event.name}];
  ++total.count;
  total.bytes += event.bytes;
  total.time += event.end - event.start;
}

void Profile::flush() {
  is_damaged_ |= write(file_, unwritten_.data(), unwritten_.size()) != std::ssize(unwritten_);
  unwritten_.clear();
}

void Profile::print_summary() const {
  std::vector<std::pair<std::pair<Kind, std::string>, Total>> rows(totals_.begin(), totals_.end());
  std::ranges::sort(rows, {}, [](const auto& row) { return std::pair(row.first.first, -row.second.time); });
  std::fprintf(stderr, "ferry: the timeline %s %s\n%-10s %10s %12s %15s  %s\n",
               is_damaged_ ? "could not all be written to" : "is in", path_.c_str(), "what", "count", "ms", "bytes",
               "name");
  for (const auto& [key, total] : rows)
    std::fprintf(stderr, "%-10s %10ju %12.3f %15ju  %s\n", kind_names.at(static_cast<std::size_t>(key.first)),
                 std::uintmax_t{total.count}, microseconds(total.time) / 1000, std::uintmax_t{total.bytes},
                 key.second.c_str());
}

void Profile::conclude() {
  Profile* profile = opened;
  if (profile == nullptr || profile->process_ != getpid())
    return;
  const std::scoped_lock lock(profile->mutex_);
  profile->unwritten_ += "]\n";
  profile->flush();
  profile->print_summary();
}

} // namespace ferry::runtime
