// Wraps signal handlers. The system passes a handler no data, so each wrapper needs an address of its own.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

namespace ferry::runtime {

/// A function that handles a signal, as `sigaction` takes it.
struct Handler {
  void (*function)(int) = SIG_DFL;
  bool takes_details = false; ///< `SA_SIGINFO`.

  static Handler of(const struct sigaction& action) {
    return {.function = action.sa_handler, .takes_details = (action.sa_flags & SA_SIGINFO) != 0};
  }
  [[nodiscard]] bool is_function() const { return function != SIG_DFL && function != SIG_IGN; }

  void operator()(int signal, siginfo_t* details, void* context) const {
    struct sigaction both{};
    both.sa_handler = function;
    if (takes_details)
      both.sa_sigaction(signal, details, context);
    else
      function(signal);
  }
};

/// Gives out handlers that call `Run(inner, signal, details, context)`. Since each keeps its `inner` for good, other
/// code may save it, chain to it or install it again. Handlers may use this class.
template <void (*Run)(Handler, int, siginfo_t*, void*)> class HandlerSlots {
public:
  /// Returns the wrapper for `inner`, or null if all the slots are in use.
  static auto around(Handler inner) -> void (*)(int) {
    std::size_t slot = 0;
    while (slot < std::min<std::size_t>(used, count) &&
           (inners[slot].function != inner.function || inners[slot].takes_details != inner.takes_details))
      ++slot;
    if (slot >= used) {
      slot = used++;
      if (slot < count)
        inners[slot] = inner;
    }
    return slot < count ? entry(slot) : nullptr;
  }

  /// Returns the handler that a function wraps, or null unless `around` gave the function out.
  static const Handler* inner_of(void (*function)(int)) {
    for (std::size_t slot = 0; slot < count; ++slot)
      if (entry(slot) == function)
        return &inners[slot];
    return nullptr;
  }

private:
  static constexpr std::size_t count = 64;

  static auto entry(std::size_t slot) -> void (*)(int) {
    struct sigaction both{};
    both.sa_sigaction = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
      return std::array{
          +[](int signal, siginfo_t* details, void* context) { Run(inners[Slot], signal, details, context); }...};
    }(std::make_index_sequence<count>{})[slot];
    return both.sa_handler;
  }

  static constinit inline std::array<Handler, count> inners;
  static constinit inline std::atomic<std::size_t> used = 0;
};

} // namespace ferry::runtime
