// A signal handler that reads an array, as one that saves a run's state does.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <span>

// NOLINTBEGIN(misc-use-internal-linkage)
volatile long checkpoints = 0, saved_step = 0, torn_checkpoints = 0;

void install(int signal, void (*handler)(int, siginfo_t*, void*));

namespace {

std::span<const long> state;

void save(int signal, siginfo_t* details, void* /*context*/) {
  if (details->si_signo != signal || std::ranges::count(state, state[0]) != std::ssize(state))
    torn_checkpoints = torn_checkpoints + 1;
  saved_step = state[0];
  checkpoints = checkpoints + 1;
}

} // namespace

void save_on(int signal, const long* values, long count) {
  state = {values, values + count};
#ifdef BY_LIBRARY
  install(signal, save);
#else
  struct sigaction action{};
  action.sa_sigaction = save;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_sigaction != save)
    std::abort();
#endif
}
// NOLINTEND(misc-use-internal-linkage)
