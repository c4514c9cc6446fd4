// HSA's declarations, which this folder defines as far as libomptarget and Ferry call them.
#pragma once

#pragma GCC visibility push(default)
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#pragma GCC visibility pop

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace emulator {

/// Each of HSA's handles is the address of an object here.
template <class Handle> Handle handle_of(const auto& object) { return {reinterpret_cast<std::uint64_t>(&object)}; }
template <class T> T& behind(auto handle) { return *reinterpret_cast<T*>(handle.handle); }

/// Answers a question about an attribute, whose type the caller knows.
template <class T> hsa_status_t answer(void* to, const std::type_identity_t<T>& value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
  return HSA_STATUS_SUCCESS;
}

/// Calls back with a handle of each object, until the callback has had enough.
template <class Handle> hsa_status_t visit(const auto& objects, hsa_status_t (*callback)(Handle, void*), void* data) {
  for (const auto& object : objects)
    if (const hsa_status_t status = callback(handle_of<Handle>(object), data); status != HSA_STATUS_SUCCESS)
      return status;
  return HSA_STATUS_SUCCESS;
}

} // namespace emulator
