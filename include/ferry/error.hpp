#pragma once

#include <ferry/abi/runtime.hpp>

#include <stdexcept>

namespace ferry {

/// What Ferry throws. Without exceptions, the message is printed and the process ends.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

namespace detail {

inline void check(abi::Failure failure) {
  if (failure == nullptr) [[likely]]
    return;
#ifdef __cpp_exceptions
  throw Error(failure);
#else
  abi::ferry_v1_die(failure);
#endif
}

} // namespace detail
} // namespace ferry
