// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

using Vector = std::vector<int>;
using Handle = ferry::Staged<Vector>;

bool coin() noexcept;
void elsewhere();
extern "C" void written_in_c();
struct Late {};

void check(bool fine) {
  if (!fine)
    throw std::runtime_error(std::string("not") + " fine");
}
void check_deeply(bool fine) { check(fine); }
[[noreturn]] void give_up() { throw Late(); }
void step(Vector& y) {
  ferry::offload(y.size(), [&](int i) { ++y[i]; });
}

/// Stages `y` before a `try` that runs `body` and ends with the release, and writes `y` after the handler.
#define SKIPS(body, handler)                                                                                           \
  {                                                                                                                    \
    auto staged = ferry::preload_mut(y);                                                                               \
    try {                                                                                                              \
      body;                                                                                                            \
      staged.release();                                                                                                \
    } catch handler y[0] = 1;                                                                                          \
  }

void a_release_is_skipped(Vector& y, const Vector& x, const std::string& text) {
  SKIPS(if (coin()) throw 1, (int){})                         // expected-error {{writes 'y'}}
  SKIPS(check_deeply(coin()), (const std::exception&){})      // expected-error {{writes 'y'}}
  SKIPS(give_up(), (Late){})                                  // expected-error {{writes 'y'}}
  SKIPS(while (coin()) check(coin()), (...){})                // expected-error {{writes 'y'}}
  SKIPS(elsewhere(); std::puts("done"), (...){})              // expected-error {{writes 'y'}}
  SKIPS(std::printf("%d", x.at(9)), (std::logic_error&){})    // expected-error {{writes 'y'}}
  SKIPS(std::stoi(text), (std::exception&){})                 // expected-error {{writes 'y'}}
  SKIPS(try { give_up(); } catch (int){}, (Late){})           // expected-error {{writes 'y'}}
  SKIPS(try { give_up(); } catch (Late) { throw; }, (Late){}) // expected-error {{writes 'y'}}
  SKIPS([] { check(coin()); }(), (...){})                     // expected-error {{writes 'y'}}
}

struct Guard {
  ~Guard() { staged.release(); }
  void run() const { check(coin()); }
  Handle& staged;
};

struct OnFailure {
  ~OnFailure() {
    if (std::uncaught_exceptions() > 0)
      staged.release();
  }
  Handle& staged;
};

struct Solver {
  explicit Solver(Handle& given) : staged(std::move(given)) { check(coin()); }
  Handle staged;
};

void guarded(Handle& staged) {
  const Guard guard{staged};
  check(coin());
}
void consume(Handle /*staged*/) { check(coin()); }
void stage_and_fail(Vector& y) {
  const auto inner = std::make_unique<Handle>(ferry::preload_mut(y));
  give_up();
}
void quiet() noexcept { check(coin()); }

void no_release_is_skipped(Vector& y, Vector& x) {
  SKIPS(check(coin()), (...) { staged.release(); })
  SKIPS(check(coin()), (...) { return; })
  SKIPS(check(coin()), (...) { throw; })
  SKIPS(step(y), (...){}) // The launch's fault may come from the release.
  SKIPS(elsewhere(), (const ferry::Error&){})
  SKIPS(check(true), (...){})
  SKIPS(quiet(); std::puts("done"), (...){})
  SKIPS(step(y); check(coin()), (Late){})
  SKIPS(if (coin()) give_up(), (Late) { return; } catch (...){})
  SKIPS(try { check(coin()); } catch (const std::exception&){}, (...){})
  SKIPS(step(y); staged.release(); check(coin()), (...){})
  SKIPS(step(y); staged.release(); elsewhere(), (...){})
  SKIPS(const Guard guard{staged}; check(coin()), (...){})
  SKIPS(const auto& guard = Guard{staged}; check(coin()), (...){})
  SKIPS(const OnFailure guard{staged}; check(coin()), (...){})
  SKIPS(written_in_c(), (...){})
  SKIPS(Guard{staged}.run(), (...){})
  SKIPS(guarded(staged), (...){})
  SKIPS(consume(std::move(staged)), (...){})
  SKIPS(const Solver solver(staged), (...){})
  SKIPS(std::make_unique<Solver>(staged), (...){})
  SKIPS(const Handle moved = std::move(staged); check(coin()), (...){})
  SKIPS(staged.release(); stage_and_fail(x), (Late) { x[0] = 1; })
}

struct Idle {
  ~Idle() { std::puts("gone"); }
};

void idle_and_fail() {
  const Idle idle;
  give_up();
}

void destructors_release_nothing(Vector& y, Vector& x, const std::string& text) {
  auto other = ferry::preload_mut(x);
  SKIPS(idle_and_fail(), (Late){})                     // expected-error {{writes 'y'}}
  SKIPS(const Guard guard{other}; give_up(), (Late){}) // expected-error {{writes 'y'}}
  SKIPS(const Idle idle; std::stod(text), (...){})     // expected-error {{writes 'y'}}
}

void staged_within(Vector& y, std::optional<Handle>& kept) {
  try {
    kept.emplace(ferry::preload_mut(y));
    check(coin());
    kept.reset();
  } catch (...) {
    y[0] = 1; // expected-error {{writes 'y'}}
  }
}

void a_flag_tells(Vector& y) {
  auto staged = ferry::preload_mut(y);
  bool failed = false;
  try {
    check(coin());
    staged.release();
  } catch (...) {
    failed = true;
  }
  if (!failed)
    y[0] = 1;
}

void tried_again(Vector& y) {
  Handle staged;
  for (int attempt = 0; attempt < 3; ++attempt) {
    y[0] = 0; // expected-error {{writes 'y'}}
    try {
      staged = ferry::preload_mut(y);
      step(y);
      check(coin());
      staged.release();
      break;
    } catch (const std::runtime_error&) {
    }
  }
}
