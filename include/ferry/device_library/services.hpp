// The functions through which a kernel reports faults, output and partial results to the runtime. The plugin inserts
// calls of them. It does not check the memory accesses of those in the namespace `trusted`.
#pragma once

#include <ferry/abi/kernel.hpp>
#include <ferry/detail/intrinsics.hpp>

#include <cstdint>

namespace ferry::device_library {
namespace trusted {

inline abi::Status& status() { return *static_cast<abi::Status*>(detail::device_status()); }

inline bool ferry_has_faulted() { return __atomic_load_n(&status().faulted, __ATOMIC_RELAXED) != 0; }

inline void store_index(std::int64_t* index) {
  index[0] = detail::current_index(0);
  index[1] = detail::current_index(1);
  index[2] = detail::current_index(2);
}

/// Records a fault, unless another thread already has.
inline void record_fault(std::uint32_t site, std::int64_t first, std::int64_t second) {
  if (__atomic_exchange_n(&status().faulted, 1, __ATOMIC_RELAXED) == 0) {
    abi::FaultRecord& record = *status().record;
    record.site = site;
    store_index(record.index);
    record.detail[0] = first;
    record.detail[1] = second;
    record.kernel = detail::kernel_tag();
  }
}

[[noreturn]] inline void report_fault(std::uint32_t site, std::int64_t first, std::int64_t second) {
  record_fault(site, first, second);
  detail::abandon();
}

inline void print_word(std::uint64_t word) {
  const std::uint64_t position = __atomic_fetch_add(&status().output_used, 1, __ATOMIC_RELAXED);
  if (position >= status().output_capacity)
    return;
  abi::OutputPiece& piece = status().output[position];
  store_index(piece.index);
  piece.word = word;
}

inline void ferry_store_partial(std::uint64_t position, std::uint32_t word) {
  static_cast<std::uint32_t*>(detail::partials())[position] = word;
}

inline std::uint32_t ferry_load_partial(std::uint64_t position) {
  return __atomic_load_n(static_cast<std::uint32_t*>(detail::partials()) + position, __ATOMIC_RELAXED);
}

inline bool ferry_is_last_block() {
  if (__atomic_add_fetch(&status().finished_blocks, 1, __ATOMIC_ACQ_REL) != detail::grid_fact(detail::GridFact::blocks))
    return false;
  __atomic_store_n(&status().finished_blocks, 0, __ATOMIC_RELAXED);
  return true;
}

/// A local variable of a recursive function has one instance for each active call. The instances form a list that
/// starts at `newest`, and each has the address of the previous one at offset `link`. This returns the instance that
/// `address` points into or just past, or 0 if there is none.
inline std::uint64_t instance_around(std::uint64_t address, std::uint64_t newest, std::uint64_t size,
                                     std::uint64_t link) {
  while (newest != 0 && address - newest > size)
    newest = *reinterpret_cast<const std::uint64_t*>(newest + link);
  return newest;
}

} // namespace trusted

inline void fence_for(int order) {
  if (order != __ATOMIC_RELAXED)
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/// Sends the host at most `limit` characters of a string, packed eight to a word and followed by a zero.
inline void print_text(const char* text, std::uint64_t limit) {
  std::uint64_t word = 0;
  for (std::uint64_t k = 0; k < limit && text[k] != 0; ++k) {
    word |= std::uint64_t{static_cast<unsigned char>(text[k])} << (k % 8 * 8);
    if (k % 8 == 7) {
      trusted::print_word(word);
      word = 0;
    }
  }
  trusted::print_word(word);
}

} // namespace ferry::device_library
