#include "devices/registry.hpp"

#include "core/blocked_signals.hpp"
#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/settings.hpp"
#include "devices/stream_scope.hpp"

#include <algorithm>
#include <cstdio>
#include <set>

namespace ferry::runtime {
namespace {

std::vector<const Program*> programs() { return immortal<Programs>().with_code(); }

struct Search {
  abi::Family family;
  Discovery (*discover)();
  /// OpenCL's loader starts every vendor's driver, so it is left alone unless the program has code for it.
  bool needs_code = false;

  [[nodiscard]] bool is_worthwhile() const {
    return !needs_code || std::ranges::any_of(programs(), [&](const Program* program) {
      return std::ranges::count(program->images, family, &Image::family) != 0;
    });
  }
};

/// How to find each family's devices, in the order in which the default device is chosen.
constexpr std::array by_preference = {Search{abi::Family::cuda, discover_cuda}, Search{abi::Family::amd, discover_amd},
                                      Search{abi::Family::opencl, discover_opencl, /*needs_code=*/true},
                                      Search{abi::Family::cpu, discover_cpu}};
static_assert(by_preference.size() == family_count);

/// Returns why the device cannot run every file's kernels, or an empty string if it can.
std::string first_obstacle(const Device& device) {
  for (const Program* program : programs())
    if (std::string obstacle = device.kernels().obstacle_for(*program); !obstacle.empty())
      return obstacle;
  return {};
}

bool runs_some(const Device& device) {
  const std::vector<const Program*> all = programs();
  return all.empty() || std::ranges::any_of(all, [&](const Program* program) {
           return device.kernels().obstacle_for(*program).empty();
         });
}

/// Returns why a GPU does not start or refuses code that suits it, or an empty string if it works. A driver takes long
/// over PTX, so of the files that have the same kinds of image only one is tried.
std::string obstacle_in_practice(Device& device) {
  if (!device.backend().traits().is_gpu)
    return {};
  std::set<std::string> kinds;
  std::vector<const Program*> samples;
  for (const Program* program : programs()) {
    std::string kind;
    for (const Image& image : program->images)
      if (image.entry.empty())
        kind += image.arch + image.form();
    if (device.kernels().obstacle_for(*program).empty() && kinds.insert(kind).second)
      samples.push_back(program);
  }
  return device.try_to_start(samples);
}

Discovery discover(abi::Family which) {
  const BlockedSignals blocked;
  return std::ranges::find(by_preference, which, &Search::family)->discover();
}

std::string joined(const std::vector<std::string>& obstacles) {
  std::string all;
  for (const std::string& obstacle : obstacles)
    all += "; " + obstacle;
  return all;
}

} // namespace

Registry::FamilyDevices& Registry::family(abi::Family which) {
  std::optional<FamilyDevices>& known = families_.at(static_cast<std::size_t>(which));
  if (known)
    return *known;
  Discovery found = discover(which);
  if (!found.backends.empty())
    run_before_exit([this, which] { wind_down(which); });

  FamilyDevices& added = known.emplace();
  added.obstacles = std::move(found.obstacles);
  for (std::unique_ptr<Backend>& backend : found.backends)
    added.devices.emplace_back(
        abi::DeviceId{.family = which, .ordinal = static_cast<std::int32_t>(added.devices.size())}, std::move(backend));
  return added;
}

Device& Registry::find(abi::DeviceId id, const std::string& asker) {
  FamilyDevices& candidates = family(id.family);
  if (static_cast<std::size_t>(id.ordinal) >= candidates.devices.size())
    fail(asker, "there is no device ", spell(id), ": this machine has ", candidates.devices.size(), " of that kind",
         candidates.obstacles.empty() ? "; ferry-info says more" : joined(candidates.obstacles));
  return candidates.devices[id.ordinal];
}

Device& Registry::choose() {
  const DeviceChoice& choice = immortal<Settings>().device;
  if (choice.kind == DeviceChoice::Kind::exact)
    return find(choice.id, choice.origin + ": ");

  std::vector<std::string> passed_over;
  const auto works = [&](Device& device) {
    if (std::string obstacle = obstacle_in_practice(device); !obstacle.empty()) {
      passed_over.push_back(std::move(obstacle));
      return false;
    }
    if (!passed_over.empty())
      std::fputs(text("ferry: using ", device.name(), joined(passed_over), "\n").c_str(), stderr);
    return true;
  };

  // Choose the first device that runs every file's kernels; failing that, the first that runs some.
  std::vector<Device*> fallbacks;
  std::vector<std::string> stand_ins;
  for (const Search& search : by_preference) {
    if (!search.is_worthwhile())
      continue;
    FamilyDevices& candidates = family(search.family);
    passed_over.insert(passed_over.end(), candidates.obstacles.begin(), candidates.obstacles.end());
    for (Device& device : candidates.devices) {
      const bool is_gpu = device.backend().traits().is_gpu;
      if (device.backend().traits().must_be_named)
        stand_ins.push_back(text("FERRY_DEVICE=", spell(device.id()), " would choose the ", device.backend().model()));
      if (device.backend().traits().must_be_named || (!is_gpu && choice.kind == DeviceChoice::Kind::any_gpu))
        break;
      if (const std::string obstacle = first_obstacle(device); !obstacle.empty()) {
        passed_over.push_back(obstacle);
        if (runs_some(device))
          fallbacks.push_back(&device);
      } else if (works(device)) {
        return device;
      }
      if (!is_gpu)
        break; // The CPU devices are all alike.
    }
  }
  for (Device* device : fallbacks)
    if (works(*device))
      return *device;
  if (choice.kind == DeviceChoice::Kind::any_gpu)
    fail(choice.origin, " asks for a GPU, but there is none that this program can use", joined(passed_over));
  fail("no device here can run this program", joined(passed_over), joined(stand_ins));
}

Device& Registry::get(const abi::DeviceId* id) {
  if (const abi::Scope* scope = current_scope(); scope != nullptr && id == nullptr)
    return scope->device;
  if (Device* current = current_.load(std::memory_order_acquire); current != nullptr && id == nullptr)
    return *current;
  immortal<Settings>(); // A mistyped setting is an error whichever device is asked for.
  const std::scoped_lock lock(mutex_);
  if (id != nullptr)
    return find(*id, "");
  if (current_ == nullptr)
    current_ = &choose();
  return *current_;
}

std::vector<abi::DeviceId> Registry::usable() {
  const std::scoped_lock lock(mutex_);
  std::vector<abi::DeviceId> ids;
  const DeviceChoice& choice = immortal<Settings>().device;
  const auto is_named = [&](const Device& device) {
    return choice.kind == DeviceChoice::Kind::exact && spell(choice.id) == spell(device.id());
  };
  for (const Search& search : by_preference)
    if (search.is_worthwhile())
      for (const Device& device : family(search.family).devices)
        if (runs_some(device) && (!device.backend().traits().must_be_named || is_named(device)))
          ids.push_back(device.id());
  return ids;
}

void Registry::wind_down(abi::Family which) {
  finish_all(); // This reports a fault that nobody has collected.
  // If the family's driver shuts down next, launches from the destructors of older globals must go to the CPU device.
  if (const Device* current = current_;
      current != nullptr && current->id().family == which && current->backend().traits().shuts_down_early) {
    const abi::DeviceId cpu{.family = abi::Family::cpu, .ordinal = 0};
    current_ = &get(&cpu);
  }
}

void Registry::finish_all() {
  for (std::optional<FamilyDevices>& known : families_) {
    std::unique_lock lock(mutex_);
    if (!known)
      continue;
    lock.unlock(); // A family never changes once it is known.
    for (Device& device : known->devices)
      device.finish();
  }
}

} // namespace ferry::runtime
