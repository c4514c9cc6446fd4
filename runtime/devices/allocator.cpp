#include "devices/allocator.hpp"

#include "core/own_stack.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>

namespace ferry::runtime {
namespace {

constexpr std::size_t line_size = 256;

std::size_t round_up(std::size_t value, std::size_t multiple) { return (value + multiple - 1) / multiple * multiple; }

/// Rounds a size up so that close sizes can reuse each other's blocks. That wastes at most an eighth, or 2 MiB.
std::size_t size_class(std::size_t bytes) {
  return round_up(bytes, std::clamp(std::bit_floor(bytes) / 8, line_size, std::size_t{2} << 20));
}

} // namespace

Allocation& Allocation::operator=(Allocation&& other) noexcept {
  std::swap(owner_, other.owner_);
  std::swap(block_, other.block_);
  std::swap(size_, other.size_);
  std::swap(data_, other.data_);
  std::swap(was_idle_, other.was_idle_);
  std::swap(is_of_detour_, other.is_of_detour_);
  return *this;
}

Allocation::~Allocation() {
  if (owner_ != nullptr)
    owner_->give_back(*this);
}

Allocation Allocator::allocate(std::size_t bytes, std::size_t alignment, std::size_t skew) {
  Allocation result;
  if (bytes > SIZE_MAX / 2)
    return result;
  assert(std::has_single_bit(alignment) && "the larger of two alignments must be a multiple of the other");
  alignment = std::max(alignment, line_size);
  result.size_ = size_class(bytes + alignment + skew);
  find_block(result);
  if (result.block_ == nullptr)
    return result;
  result.owner_ = this;
  const auto address = reinterpret_cast<std::uintptr_t>(result.block_);
  result.data_ = static_cast<std::byte*>(result.block_) + (round_up(address, alignment) - address) + skew;
  in_use_ += result.size_;
  peak_ = std::max(peak_, in_use_);
  return result;
}

void Allocator::find_block(Allocation& result) {
  std::size_t& size = result.size_;
  if (detour_) [[unlikely]] {
    result.block_ = detour_.streams->allocate(detour_.stream, size);
    result.is_of_detour_ = true;
    return;
  }
  if (const auto fit = cache_.lower_bound(size); fit != cache_.end() && fit->first <= size + (size / 4)) {
    size = fit->first;
    result.block_ = fit->second.block;
    result.was_idle_ = fit->second.last_batch <= finished_batch_;
    cached_ -= size;
    cache_.erase(fit);
    return;
  }
  // Blocks of sizes that never come again must not pile up in the cache.
  constexpr std::size_t negligible = std::size_t{16} << 20;
  if (cached_ > std::max(peak_, negligible))
    empty_cache();
  result.block_ = backend_.allocate(size);
  if (result.block_ == nullptr && !cache_.empty()) {
    empty_cache();
    result.block_ = backend_.allocate(size);
  }
  result.was_idle_ = true;
}

void Allocator::give_back(const Allocation& freed) {
  on_free_(HostRange::at(freed.block_, freed.size_));
  in_use_ -= freed.size_;
  if (freed.is_of_detour_) [[unlikely]] // A `Buffer` that was made during a capture may outlive it.
    return detour_ ? detour_.streams->free(detour_.stream, freed.block_) : backend_.free(freed.block_);
  cache_.emplace(freed.size_, Freed{.block = freed.block_, .last_batch = latest_batch_});
  cached_ += freed.size_;
}

void Allocator::trim() {
  if (constexpr std::size_t ample = std::size_t{2} << 30; cached_ > ample)
    empty_cache();
}

void Allocator::empty_cache() {
  wait_();
  for (const auto& [size, freed] : cache_)
    on_own_stack([&] { backend_.free(freed.block); });
  cache_.clear();
  cached_ = 0;
}

} // namespace ferry::runtime
