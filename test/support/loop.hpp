// Lets one program be built twice, to compare its offloaded loops with its serial ones.
#pragma once

#include <ferry/ferry.hpp>

template <bool Offloads, class Count> void loop(Count count, const auto& body) {
  if constexpr (Offloads)
    ferry::offload(count, body);
  else
    for (Count i = 0; i < count; ++i)
      body(i);
}
