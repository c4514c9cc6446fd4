#include "launch/index_arrays.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "devices/thread_pool.hpp"
#include "memory/handles.hpp"

#include <cstring>

namespace ferry::runtime {
namespace {

/// Reads through `memcpy`, since the memory may hold any type.
template <class Integer> Integer number_at(const void* numbers, std::size_t position) {
  Integer number = 0;
  std::memcpy(&number, static_cast<const std::byte*>(numbers) + (position * sizeof number), sizeof number);
  return number;
}

/// Calls `work` with a value of the unsigned type that has that many bytes.
auto with_unsigned(std::size_t bytes, const auto& work) {
  if (bytes >= 4)
    return bytes == 4 ? work(std::uint32_t{}) : work(std::uint64_t{});
  return bytes == 2 ? work(std::uint16_t{}) : work(std::uint8_t{});
}

/// Calls `work(first, end)` for pieces that make up the positions below `count`.
void in_pieces(std::size_t count, const auto& work) {
  constexpr std::size_t piece = std::size_t{1} << 16;
  if (count <= 4 * piece)
    return work(0, count);
  const auto one = [&](std::uint32_t number) { work(number * piece, std::min(count, (number + 1) * piece)); };
  immortal<ThreadPool>().run(static_cast<std::uint32_t>((count + piece - 1) / piece), std::cref(one));
}

template <class Unsigned> bool rise_strictly(const void* numbers, std::size_t count) {
  std::atomic<bool> has_fallen = false;
  in_pieces(count - 1, [&](std::size_t first, std::size_t end) {
    if (has_fallen.load(std::memory_order_relaxed))
      return;
    bool falls = false;
    for (std::size_t k = first; k < end; ++k)
      falls |= number_at<Unsigned>(numbers, k + 1) <= number_at<Unsigned>(numbers, k);
    if (falls)
      has_fallen = true;
  });
  return !has_fallen;
}

template <class Unsigned> void check_each(const void* numbers, const abi::ScatterList& list) {
  const std::size_t count = list.end - list.begin;
  const std::uint64_t limit =
      list.is_signed ? std::min(list.size, std::uint64_t{1} << ((8 * sizeof(Unsigned)) - 1)) : list.size;
  if (number_at<Unsigned>(numbers, count - 1) < limit && rise_strictly<Unsigned>(numbers, count))
    return; // Most lists are sorted, which is much quicker to check.

  std::vector<bool> is_taken(list.size);
  for (std::size_t k = 0; k < count; ++k) {
    const auto element = std::uint64_t{number_at<Unsigned>(numbers, k)};
    if (element >= limit)
      fail("Scatter sends index ", list.begin + k, " outside its array of ", list.size, " elements");
    if (is_taken[element])
      fail("Scatter sends index ", list.begin + k, " to element ", element, ", which an earlier index has too");
    is_taken[element] = true;
  }
}

} // namespace

prover::Interval range_of_numbers(HostRange host, std::size_t stride, unsigned bits) {
  return with_unsigned(bits / 8, [&]<class Unsigned>(Unsigned /*type*/) {
    using Signed = std::make_signed_t<Unsigned>;
    const auto* bytes = static_cast<const std::byte*>(host.data());
    const std::size_t count = host.size() < sizeof(Signed) ? 0 : ((host.size() - sizeof(Signed)) / stride) + 1;
    std::mutex mutex;
    prover::Interval all{prover::infinite, -prover::infinite};
    in_pieces(count, [&](std::size_t first, std::size_t end) {
      Signed least = std::numeric_limits<Signed>::max();
      Signed most = std::numeric_limits<Signed>::min();
      for (std::size_t k = first; k < end; ++k) {
        const auto number = number_at<Signed>(bytes + (k * stride), 0);
        least = std::min(least, number);
        most = std::max(most, number);
      }
      const std::scoped_lock lock(mutex);
      all = all.hull({least, most});
    });
    return all.low <= all.high ? all : prover::Interval::of_width(bits, true);
  });
}

void check_scatter(const abi::ScatterList& list, abi::Place place) {
  if (list.begin >= list.end)
    return;
  const abi::CallSite site{.file = Profile::active() != nullptr ? place.file : "", .line = place.line};
  const Profile::Timer timer(Profile::Kind::proof, "Scatter", site);
  std::vector<std::byte> fetched;
  const void* numbers =
      for_reading(HostRange::at(static_cast<const std::byte*>(list.numbers) + (list.begin * list.width),
                                (list.end - list.begin) * list.width),
                  place, fetched);
  with_unsigned(list.width, [&]<class Unsigned>(Unsigned /*type*/) { check_each<Unsigned>(numbers, list); });
}

} // namespace ferry::runtime
