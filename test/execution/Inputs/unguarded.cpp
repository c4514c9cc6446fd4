// Stands for a library that was built without the plugin.
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <csignal>

// NOLINTBEGIN(misc-use-internal-linkage)
float peek(const float* where) { return *where; }
void poke(float* where, float value) { *where = value; }

template <class T> void scale(T* y, const T* /*z*/) { y[1] *= 2; }
template <class T> void shift(T* y, const T* /*z*/) { y[0] = y[1]; }
template <class T> void replace(T* y, const T* z) { y[1] = z[1]; }
template void scale(float*, const float*);
template void shift(float*, const float*);
template void replace(float*, const float*);
template void scale(double*, const double*);
template void shift(double*, const double*);
template void replace(double*, const double*);

// The file that stages has this class too, and the linker meets this copy first.
struct Probe {
  virtual ~Probe() = default;
  virtual float first(const float* values) { return values[0]; }
};
Probe* make_probe() { return new Probe; }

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
