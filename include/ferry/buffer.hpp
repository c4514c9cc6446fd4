// `Buffer`, an array that exists only on a device.
#pragma once

#include <ferry/contiguous.hpp>
#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/preload.hpp>

#include <concepts>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace ferry {
namespace detail {

/// Returns the size of `count` elements in bytes. On overflow it returns a size that no device can allocate.
template <class T> std::uint64_t bytes_of(std::size_t count) {
  return count > UINT64_MAX / sizeof(T) ? UINT64_MAX : count * sizeof(T);
}

/// Throws if it is called on the host, which cannot use a device's addresses.
inline void require_kernel() {
  if (!in_kernel)
    check("ferry: a Buffer's elements are on its device, so only kernels can index it: use to_vector() or copy_to()");
}

/// Selects the constructor of `Buffer` that does not zero the memory. The caller must write each element before it
/// reads it.
struct Unset {};

/// The host may move one of these, and pass it to an algorithm with Ferry's policy. Only a kernel may follow it.
template <class T> class BufferIterator {
public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;
  using iterator_concept = std::contiguous_iterator_tag;

  BufferIterator() = default;
  explicit BufferIterator(T* at) : at_(at) {}
  template <std::same_as<value_type> Mutable>
  BufferIterator(const BufferIterator<Mutable>& other) : at_(other.on_device()) {}

  [[nodiscard]] T* on_device() const { return at_; }
  T* operator->() const { return require_kernel(), at_; }
  template <class Pointer>
    requires(std::is_pointer_v<Pointer> && std::is_convertible_v<T*, Pointer>)
  operator Pointer() const {
    return operator->();
  }
  T& operator*() const { return *operator->(); }
  T& operator[](difference_type steps) const { return operator->()[steps]; }

  BufferIterator& operator+=(difference_type steps) { return at_ += steps, *this; }
  BufferIterator& operator-=(difference_type steps) { return at_ -= steps, *this; }
  BufferIterator& operator++() { return *this += 1; }
  BufferIterator& operator--() { return *this -= 1; }
  BufferIterator operator++(int) { return BufferIterator(at_++); }
  BufferIterator operator--(int) { return BufferIterator(at_--); }
  friend BufferIterator operator+(BufferIterator it, difference_type steps) { return it += steps; }
  friend BufferIterator operator+(difference_type steps, BufferIterator it) { return it += steps; }
  friend BufferIterator operator-(BufferIterator it, difference_type steps) { return it -= steps; }
  friend difference_type operator-(BufferIterator a, BufferIterator b) { return a.at_ - b.at_; }
  friend auto operator<=>(BufferIterator a, BufferIterator b) = default;

private:
  T* at_ = nullptr;
};

} // namespace detail

/// An array that owns memory on a device. It converts to a span of the device's addresses, which the host may pass to
/// launches and copies but must not read or write through.
template <class T> class Buffer {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_const_v<T>,
                "ferry: a Buffer holds plain data, not const");

  template <class Range>
  static constexpr bool is_source =
      std::ranges::input_range<Range> && !std::is_same_v<std::remove_cvref_t<Range>, Buffer> &&
      std::is_convertible_v<std::ranges::range_reference_t<Range>, T>;

public:
  using value_type = T;
  using iterator = detail::BufferIterator<T>;
  using const_iterator = detail::BufferIterator<const T>;

  Buffer() = default;

  /// Allocates `size` elements, with all bytes zero.
  explicit Buffer(std::size_t size, abi::Place place = detail::here()) { allocate(nullptr, size, true, place); }
  Buffer(const Device& device, std::size_t size, abi::Place place = detail::here()) {
    allocate(&device.id(), size, true, place);
  }
  Buffer(const Device& device, std::size_t size, detail::Unset /*tag*/, abi::Place place = detail::here()) {
    allocate(&device.id(), size, false, place);
  }

  template <class Range>
    requires(std::ranges::range<Range> && is_source<Range>)
  explicit Buffer(Range&& values, abi::Place place = detail::here()) : Buffer() {
    fill(nullptr, values, place);
  }
  template <std::ranges::range Range>
    requires(is_source<Range> || std::is_same_v<std::remove_cvref_t<Range>, Buffer>)
  Buffer(const Device& device, Range&& values, abi::Place place = detail::here()) : Buffer() {
    fill(&device.id(), values, place);
  }

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }

  /// Frees the memory. No data returns to the host, so a kernel's fault is left for a later call to report.
  ~Buffer() {
    if (staging_ != nullptr)
      abi::ferry_v1_release(staging_, true);
  }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(staging_, other.staging_);
  }
  friend void swap(Buffer& a, Buffer& b) noexcept { a.swap(b); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// Returns the elements' address on the device.
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }

  // Only kernels can use the elements. On the host, a subscript throws, and so does following an iterator.
  T& operator[](std::size_t index) { return detail::require_kernel(), data_[detail::checked_subscript(index, size_)]; }
  const T& operator[](std::size_t index) const {
    return detail::require_kernel(), data_[detail::checked_subscript(index, size_)];
  }
  [[nodiscard]] iterator begin() { return iterator(data_); }
  [[nodiscard]] const_iterator begin() const { return const_iterator(data_); }
  [[nodiscard]] iterator end() { return iterator(data_ + size_); }
  [[nodiscard]] const_iterator end() const { return const_iterator(data_ + size_); }

  /// Copies all of `source` to the elements that start at `offset`. The source may be host memory, staged data, or a
  /// part of a `Buffer`.
  void copy_from(std::span<const T> source, std::size_t offset = 0, abi::Place place = detail::here()) {
    detail::check(abi::ferry_v1_copy(part(offset, source.size()), source.data(), source.size_bytes(), place));
  }

  /// Fills all of `target` from the elements that start at `offset`.
  void copy_to(std::span<T> target, std::size_t offset = 0, abi::Place place = detail::here()) const {
    detail::check(abi::ferry_v1_copy(target.data(), part(offset, target.size()), target.size_bytes(), place));
  }

  [[nodiscard]] std::vector<T> to_vector(abi::Place place = detail::here()) const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<Stored> bytes(size_);
      detail::check(abi::ferry_v1_copy(bytes.data(), data_, size_, place));
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(size_);
      copy_to(values, 0, place);
      return values;
    }
  }

private:
  using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>; ///< A vector would pack `bool`s.

  void allocate(const abi::DeviceId* device, std::size_t size, bool zeroed, abi::Place place) {
    abi::Array array{.data = nullptr, .bytes = detail::bytes_of<T>(size), .alignment = alignof(T), .written = true};
    detail::check(abi::ferry_v1_allocate(device, &array, zeroed, place, &staging_));
    data_ = static_cast<T*>(const_cast<void*>(array.data));
    size_ = size;
  }

  template <class Range> void fill(const abi::DeviceId* device, Range& values, abi::Place place) {
    if constexpr (std::is_constructible_v<std::span<const T>, Range&>) {
      const std::span<const T> source(values);
      allocate(device, source.size(), false, place);
      copy_from(source, 0, place);
    } else {
      std::vector<Stored> gathered;
      if constexpr (std::ranges::sized_range<Range>)
        gathered.reserve(std::ranges::size(values));
      for (auto&& value : values)
        gathered.push_back(static_cast<T>(value));
      allocate(device, gathered.size(), false, place);
      detail::check(abi::ferry_v1_copy(data_, gathered.data(), size_ * sizeof(T), place));
    }
  }

  /// Returns the device's address of element `offset`. Throws unless `count` elements fit from there on.
  [[nodiscard]] T* part(std::size_t offset, std::size_t count) const {
    if (offset > size_ || count > size_ - offset)
      detail::check(("ferry: a Buffer of " + std::to_string(size_) + " elements has no " + std::to_string(count) +
                     " from position " + std::to_string(offset) + " on")
                        .c_str());
    return data_ + offset;
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  abi::Staging* staging_ = nullptr;
};

template <std::ranges::range Range> Buffer(Range&&) -> Buffer<std::ranges::range_value_t<Range>>;
template <std::ranges::range Range> Buffer(const Device&, Range&&) -> Buffer<std::ranges::range_value_t<Range>>;

template <class T> struct Contiguous<Buffer<T>> : DataAndSize {};

} // namespace ferry
