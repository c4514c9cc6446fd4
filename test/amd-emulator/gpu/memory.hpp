// The memory that GPUs and their copy engines can address.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace emulator {

struct Allocation {
  enum class Kind : std::uint8_t {
    device, ///< A GPU's own. The host faults on its address.
    host,   ///< The host's, which a GPU reaches over the bus.
    code,   ///< A loaded code object, which kernels must not write.
  };

  Kind kind;
  std::uint64_t address; ///< As GPUs see it.
  std::uint64_t size;
  std::shared_ptr<std::byte> bytes;
  std::atomic<bool> is_freed = false;

  [[nodiscard]] bool holds(std::uint64_t first, std::uint64_t count) const {
    return first - address <= size && count <= size - (first - address);
  }
  [[nodiscard]] std::byte* at(std::uint64_t first) const { return bytes.get() + (first - address); }
};

/// Any thread may call any method.
class AddressSpace {
public:
  /// Returns the one that all GPUs of the process share.
  static AddressSpace& get();

  /// The memory starts with a pattern in it, since a GPU's does not start with zeros.
  std::shared_ptr<Allocation> allocate(Allocation::Kind kind, std::uint64_t size);
  /// Lets GPUs reach the program's own memory, at another address than the host's.
  std::shared_ptr<Allocation> borrow(void* memory, std::uint64_t size);
  /// Takes the address at which an allocation starts.
  void free(std::uint64_t address);
  /// Throws a `Violation` unless one allocation holds the whole range.
  std::shared_ptr<Allocation> find(std::uint64_t address, std::uint64_t size);

private:
  std::shared_ptr<Allocation> add(Allocation::Kind kind, std::uint64_t address, std::uint64_t size,
                                  std::shared_ptr<std::byte> bytes);
  std::uint64_t unused_address(std::uint64_t size);

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Allocation>> allocations_;
  /// No address of an x86-64 process looks like these. None is given out twice, so a use after a free is noticed.
  std::atomic<std::uint64_t> next_address_ = std::uint64_t{1} << 57;
};

/// Remembers the allocations that one dispatch uses, so that it seldom takes the address space's lock.
class AllocationCache {
public:
  /// Throws a `Violation` unless one allocation holds the whole range.
  const Allocation& find(std::uint64_t address, std::uint64_t size);

private:
  std::vector<std::shared_ptr<Allocation>> known_;
};

} // namespace emulator
