#include "memory/protected_pages.hpp"

#include "core/failure.hpp"
#include "host/handler_slots.hpp"
#include "host/pages.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>
#include <mutex>

namespace ferry::runtime {
namespace {

struct Watched {
  struct Entry {
    HostRange pages;
    HostRange array; ///< The whole array, since its edges fault too once something has unmapped it.
    std::string complaint;
  };

  std::mutex mutex;
  std::map<const void*, Entry> entries; ///< By their owners.
  RangeSet pages;                       ///< The pages of all the entries.
  bool do_overlap = false;
};

/// Ends the program if the address is in a protected array. It runs in a signal handler.
void complain_if_watched(std::uintptr_t address) {
  auto& watched = immortal<Watched>();
  std::unique_lock lock(watched.mutex, std::defer_lock);
  for (int attempts = 100'000; !lock.try_lock(); sched_yield()) // This very thread may hold it.
    if (--attempts == 0)
      return;
  for (const auto& [owner, entry] : watched.entries)
    if (entry.array.contains({.begin = address, .end = address + 1})) {
      [[maybe_unused]] const ssize_t printed = write(STDERR_FILENO, entry.complaint.data(), entry.complaint.size());
      std::signal(SIGABRT, SIG_DFL);
      std::abort();
    }
}

void on_fault(Handler earlier, int signal, siginfo_t* details, void* context) {
  const bool was_sent = details->si_code <= 0;
  if (!was_sent)
    complain_if_watched(reinterpret_cast<std::uintptr_t>(details->si_addr));
  if (earlier.is_function())
    return earlier(signal, details, context);
  if (was_sent && earlier.function == SIG_IGN)
    return;
  std::signal(signal, SIG_DFL); // The instruction then faults again.
  if (was_sent)
    raise(signal);
}

/// Puts `on_fault` in front of the present handler of SIGSEGV, which the program may have changed since the last call.
void come_first() {
  using FaultHandlers = HandlerSlots<on_fault>;
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (FaultHandlers::inner_of(action.sa_handler) != nullptr)
    return;
  // The earlier handler keeps its flags and its mask.
  action.sa_handler = FaultHandlers::around(Handler::of(action));
  action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
  if (action.sa_handler != nullptr)
    sigaction(SIGSEGV, &action, nullptr);
}

} // namespace

Protection protect_pages(const void* owner, HostRange pages, HostRange array, std::string complaint) {
  constexpr std::size_t most = 16'384; // Each cuts a mapping in three, and Linux allows 65,530 by default.
  auto& watched = immortal<Watched>();
  const std::scoped_lock lock(watched.mutex);
  const bool overlaps = watched.pages.overlaps(pages);
  if (!overlaps && !is_writable(pages.begin))
    return Protection::needless;
  if (watched.entries.size() == most)
    return Protection::refused;
  come_first();
  if (mprotect(pages.data(), pages.size(), PROT_READ) != 0)
    return Protection::refused;
  watched.entries[owner] = {.pages = pages, .array = array, .complaint = std::move(complaint) + "\n"};
  watched.pages.add(pages);
  watched.do_overlap |= overlaps;
  return Protection::granted;
}

void let_pages_be_read(HostRange pages, bool may_be_read) {
  const std::scoped_lock lock(immortal<Watched>().mutex);
  come_first();
  mprotect(pages.data(), pages.size(), may_be_read ? PROT_READ : PROT_NONE);
}

void release_pages(const void* owner) {
  auto& watched = immortal<Watched>();
  const std::scoped_lock lock(watched.mutex);
  assert(watched.entries.contains(owner) && "only pages that were granted are released");
  HostRange pages = watched.entries.extract(owner).mapped().pages;
  watched.pages.remove(pages);
  for (auto other = watched.entries.begin(); watched.do_overlap && other != watched.entries.end(); ++other)
    if (other->second.pages.overlaps(pages))
      watched.pages.add(other->second.pages);
  watched.do_overlap &= !watched.entries.empty();
  for (HostRange run = watched.pages.first_absent(pages); run.size() != 0; run = watched.pages.first_absent(pages)) {
    mprotect(run.data(), run.size(), PROT_READ | PROT_WRITE);
    pages.begin = run.end;
  }
}

} // namespace ferry::runtime
