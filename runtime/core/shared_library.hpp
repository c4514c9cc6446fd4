// Looks up the functions of libraries that the runtime opens by itself.
#pragma once

#include "core/failure.hpp"

#include <dlfcn.h>

namespace ferry::runtime {

/// A function of a library that was opened at run time. It converts to the type of the pointer that it initialises.
class Symbol {
public:
  explicit Symbol(void* address) : address_(address) {}
  Symbol(void* library, const char* name) : address_(dlsym(library, name)) {
    if (address_ == nullptr)
      fail(dlerror());
  }

  template <class Function> operator Function*() const { return reinterpret_cast<Function*>(address_); }

private:
  void* address_;
};

} // namespace ferry::runtime
