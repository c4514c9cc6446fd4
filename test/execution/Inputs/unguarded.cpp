// Stands for a library that was built without the plugin.
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <csignal>

// NOLINTBEGIN(misc-use-internal-linkage)
float peek(const float* where) { return *where; }
void poke(float* where, float value) { *where = value; }

bool can_system_read(const float* where) {
  std::array<int, 2> ends{};
  return pipe(ends.data()) == 0 && write(ends[1], where, sizeof *where) != -1;
}

bool can_system_write(float* where) { return getrandom(where, sizeof *where, 0) != -1; }

void install(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
}
// NOLINTEND(misc-use-internal-linkage)
