// Sorts numbers stably, by one byte at a time from the lowest, and moves a small value along with each.
#pragma once

#include <ferry/algorithms/column.hpp>
#include <ferry/algorithms/elementwise.hpp>
#include <ferry/region.hpp>

#include <array>
#include <bit>
#include <climits>
#include <utility>

namespace ferry::detail {

template <class T>
concept RadixKey = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept RadixValue = sizeof(T) <= 8;

/// Takes the place of the values in a sort of keys alone.
struct NoValue {};

inline constexpr unsigned radix = 256, any_bits = 64;

/// The order of one pass. The digits are the keys' bytes, and a digit's *rank* is its place among all digits.
template <RadixKey Key> class KeyOrder {
public:
  /// The bytes of a key.
  using Bits = std::conditional_t<sizeof(Key) <= 2, std::conditional_t<sizeof(Key) == 1, std::uint8_t, std::uint16_t>,
                                  std::conditional_t<sizeof(Key) == 4, std::uint32_t, std::uint64_t>>;

  KeyOrder(bool is_descending, unsigned pass)
      : pass_(pass),
        flipped_((is_descending ? radix - 1 : 0) ^ (std::is_signed_v<Key> && pass + 1 == sizeof(Key) ? radix / 2 : 0)) {
  }

  static unsigned digit(Bits bits, unsigned pass) {
    return static_cast<unsigned>(as_integer(bits) >> (pass % sizeof(Key) * CHAR_BIT)) % radix;
  }

  // The proof need not know these two, and so one serves all passes.
  [[nodiscard]] unsigned pass() const { return static_cast<unsigned>(undescribed(pass_)); }
  [[nodiscard]] unsigned digit_with(unsigned rank) const {
    return (rank ^ static_cast<unsigned>(undescribed(flipped_))) % radix;
  }

  /// Returns a key whose digit has the highest rank.
  [[nodiscard]] Bits last() const { return as_integer(static_cast<Bits>(all / (radix - 1) * digit_with(radix - 1))); }

private:
  static constexpr auto all = static_cast<Bits>(-1);
  static constexpr Bits sign = all - (all >> 1);

  /// Turns a floating-point number into a signed integer of the same order, and back. The two zeros become one.
  static Bits as_integer(Bits bits) { return std::floating_point<Key> && (bits & sign) != 0 ? sign - bits : bits; }

  unsigned pass_, flipped_;
};

/// Some keys, and their values.
template <class Key, class T> struct Pairs {
  static constexpr bool has_values = !std::is_same_v<T, NoValue>;

  Key* keys;
  T* values;
};

/// On a GPU, one launch counts the digits of all passes, and each pass is one more launch. A team sorts its tile in
/// shared memory, and learns from the earlier teams where each digit's keys go.
template <class Key, class T> class RadixByTeams {
  using Order = KeyOrder<Key>;
  using Bits = Order::Bits;
  using Arrays = Pairs<Key, T>;
  static constexpr unsigned warps = members / lanes;
  static constexpr unsigned pair_size = sizeof(Key) + (Arrays::has_values ? sizeof(T) : 0);
  static constexpr unsigned rows = std::min<unsigned>(36 * 1024 / members / pair_size, 32);
  /// The cells of the board begin with a row for each pass, which has a count for each digit and a counter of tickets.
  static constexpr unsigned counts_pitch = radix + 16, first_tile_cell = sizeof(Key) * counts_pitch;
  static_assert(members == radix, "each member looks after one digit");

public:
  static void run(const auto& caller, Arrays& from, Arrays& to, std::size_t size, bool is_descending, unsigned passes) {
    constexpr std::size_t most_counting_teams = 1024;
    const std::size_t tiles = pieces_of(size, Column<rows>::tile);
    Buffer<std::uint64_t> board = caller.zeros(first_tile_cell + (tiles * radix));
    const std::size_t counted_by_each =
        pieces_of(size, most_counting_teams * counted_rows * members) * counted_rows * members;
    caller.template launch<count_digits>(pieces_of(size, counted_by_each), from.keys, size, counted_by_each, board);
    for (unsigned pass = 0; pass < passes; ++pass) {
      caller.template launch<sort_tile>(tiles, from, to, size, Order(is_descending, pass), board);
      std::swap(from, to);
    }
  }

private:
  static constexpr std::size_t counted_rows = 16;

  template <unsigned Count> static std::uint32_t* cleared_counters(unsigned me) {
    auto* const counters = shared_array<std::uint32_t, std::size_t{Count} * radix>();
    unrolled<Count>([&](unsigned k) { counters[(k * radix) + me] = 0; });
    return counters;
  }

  static void count_digits(Members team, const Key* keys, std::size_t size, std::size_t length,
                           std::span<std::uint64_t> board) {
    const auto me = static_cast<unsigned>(team.rank());
    std::uint32_t* const counters = cleared_counters<sizeof(Key)>(me);
    barrier();
    const auto count = [&](Key key) {
      unrolled<sizeof(Key)>([&](unsigned pass) {
        __atomic_fetch_add(&counters[(pass * radix) + Order::digit(std::bit_cast<Bits>(key), pass)], 1,
                           __ATOMIC_RELAXED);
      });
    };
    const std::size_t end = std::min((team.id() + 1) * length, size);
    std::size_t at = (team.id() * length) + me;
    for (; at + ((counted_rows - 1) * members) < end; at += counted_rows * members) {
      std::array<Key, counted_rows> some{};
      unrolled<counted_rows>([&](std::size_t row) { some[row] = keys[at + (row * members)]; });
      unrolled<counted_rows>([&](unsigned row) { count(some[row]); });
    }
    for (; at < end; at += members)
      count(keys[at]);
    barrier();
    unrolled<sizeof(Key)>([&](unsigned pass) {
      __atomic_fetch_add(&board[(pass * counts_pitch) + me], counters[(pass * radix) + me], __ATOMIC_RELAXED);
    });
  }

  // A tile has a cell on the board for each digit. Its top byte says which pass has posted it, and whether it holds the
  // tile's own count, or the position at which the next tile's keys go.
  static constexpr unsigned mark_shift = 56;
  static std::uint64_t count_mark(unsigned pass) { return std::uint64_t{(2 * pass) + 1} << mark_shift; }
  static std::uint64_t position_mark(unsigned pass) { return std::uint64_t{(2 * pass) + 2} << mark_shift; }

  /// Returns where the keys with that digit go. It reads several earlier tiles' cells at a time, since each takes long.
  static std::uint64_t look_back(std::span<std::uint64_t> board, std::size_t number, unsigned digit, unsigned pass) {
    constexpr unsigned together = 4;
    constexpr std::uint64_t contents = (std::uint64_t{1} << mark_shift) - 1;
    std::uint64_t position = 0;
    bool is_done = false;
    for (unsigned tries = 1; !is_done && is_worth_waiting(tries); ++tries) {
      std::array<std::uint64_t, together> cells{};
      unrolled<together>([&](unsigned k) {
        if (const std::size_t at = first_tile_cell + ((number - 1 - k) * radix) + digit; at < board.size())
          cells[k] = __atomic_load_n(&board[at], __ATOMIC_RELAXED);
      });
      bool is_blocked = false;
      unrolled<together>([&](unsigned k) {
        is_blocked |= is_done || cells[k] < count_mark(pass);
        position += is_blocked ? 0 : cells[k] & contents;
        number -= is_blocked ? 0 : 1;
        is_done |= !is_blocked && cells[k] >= position_mark(pass);
      });
    }
    return position;
  }

  static void sort_tile(Members team, Arrays from, Arrays to, std::size_t size, Order order,
                        std::span<std::uint64_t> board) {
    constexpr unsigned tile = Column<rows>::tile;
    const auto me = static_cast<unsigned>(team.rank());
    const unsigned pass = order.pass() % sizeof(Key);
    const unsigned own_digit = order.digit_with(me);
    const std::span<std::uint64_t> counts = board.subspan(std::size_t{pass} * counts_pitch, counts_pitch);
    std::uint32_t* const counters = cleared_counters<warps>(me);
    std::uint32_t* const of_warp = &counters[std::size_t{me / lanes} * radix];
    const std::size_t number = detail::take_ticket(team, counts);

    // Places past the end get the last key, and so stay at the end.
    std::array<Bits, rows> bits{};
    const Column<rows> column(me, number, size);
    column.for_rows([&](unsigned row, std::size_t at, bool is_there) {
      const auto loaded = std::bit_cast<Bits>(from.keys[at]);
      bits[row] = is_there ? loaded : order.last();
    });
    unrolled<rows>(
        [&](unsigned row) { __atomic_fetch_add(&of_warp[Order::digit(bits[row], pass)], 1, __ATOMIC_RELAXED); });
    barrier();

    // Each counter becomes the place in the sorted tile of that warp's first key with that digit.
    std::array<unsigned, warps> earlier{};
    unsigned count = 0;
    unrolled<warps>(
        [&](unsigned warp) { earlier[warp] = std::exchange(count, count + counters[(warp * radix) + own_digit]); });
    std::uint64_t& own_cell = board[first_tile_cell + (number * radix) + me];
    if (number > 0)
      __atomic_store_n(&own_cell, count_mark(pass) | count, __ATOMIC_RELAXED);
    std::plus<> add;
    const unsigned lower = detail::across_team(add, me, count).lower;
    const unsigned start = me > 0 ? lower : 0;
    unrolled<warps>([&](unsigned warp) { counters[(warp * radix) + own_digit] = start + earlier[warp]; });
    std::uint64_t position = 0;
    if (number == 0) {
      const std::uint64_t of_lower_digits =
          detail::across_team(add, me, __atomic_load_n(&counts[own_digit], __ATOMIC_RELAXED)).lower;
      position = me > 0 ? of_lower_digits : 0;
      __atomic_store_n(&own_cell, position_mark(pass) | (position + count), __ATOMIC_RELAXED);
    }
    barrier();

    auto* const sorted_bits = shared_array<Bits, tile>();
    std::array<unsigned, rows> places{};
    // The compiler would keep each digit from above in a register, if it could tell that this is the same pass.
    const unsigned same_pass = shuffle(pass, me);
    unrolled<rows>([&](unsigned row) {
      const unsigned digit = Order::digit(bits[row], same_pass);
      const std::uint32_t alike = peers(digit);
      const unsigned rank = count_below(alike, me % lanes);
      unsigned first = 0;
      const unsigned highest = (me | (lanes - 1)) - static_cast<unsigned>(__builtin_clz(alike));
      if (me == highest)
        first = __atomic_fetch_add(&of_warp[digit], rank + 1, __ATOMIC_RELAXED);
      places[row] = shuffle(first, highest) + rank;
      sorted_bits[within(places[row], tile)] = bits[row];
    });
    T* const sorted_values = shared_array<T, Arrays::has_values ? tile : 1>();
    if constexpr (Arrays::has_values)
      column.for_rows([&](unsigned row, std::size_t at, bool /*is_there*/) {
        sorted_values[within(places[row], tile)] = from.values[at];
      });

    if (number > 0) {
      position = look_back(board, number, me, pass);
      __atomic_store_n(&own_cell, position_mark(pass) | (position + count), __ATOMIC_RELAXED);
    }
    auto* const shifts = shared_array<std::uint64_t, radix>();
    shifts[own_digit] = position - start;
    barrier();

    unrolled<rows>([&](unsigned row) {
      const unsigned place = (row * members) + me;
      const Bits moved = sorted_bits[place];
      // The keys that fill the last tile go past the end.
      if (const std::size_t at = undescribed(shifts[Order::digit(moved, pass)] + place); at < size) {
        ferry::unchecked(to.keys[at]) = std::bit_cast<Key>(moved);
        if constexpr (Arrays::has_values)
          ferry::unchecked(to.values[at]) = sorted_values[place];
      }
    });
  }
};

/// On the CPU device, each pass has one launch that counts the digits in each share, and one that moves the keys.
template <class Key, class T> class RadixByShares {
  using Order = KeyOrder<Key>;
  using Bits = Order::Bits;
  using Arrays = Pairs<Key, T>;

public:
  static void run(const auto& caller, Arrays& from, Arrays& to, std::size_t size, bool is_descending, unsigned passes) {
    const Shares shares(size, false, 16384);
    Buffer<std::size_t> counts = caller.template scratch<std::size_t>(shares.count() * radix);
    for (unsigned pass = 0; pass < passes; ++pass) {
      caller.template launch<count_share>(shares.count(), from.keys, shares, pass, counts);
      caller.template launch<sort_share>(shares.count(), from, to, shares, Order(is_descending, pass), counts);
      std::swap(from, to);
    }
  }

private:
  static void count_share(std::size_t share, const Key* keys, Shares shares, unsigned pass,
                          std::span<std::size_t> counts) {
    std::array<std::size_t, radix> own{};
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      ++own[Order::digit(std::bit_cast<Bits>(keys[at]), pass)];
    for (unsigned digit = 0; digit < radix; ++digit)
      counts[(share * radix) + digit] = own[digit];
  }

  static void sort_share(std::size_t share, Arrays from, Arrays to, Shares shares, Order order,
                         std::span<const std::size_t> counts) {
    std::array<std::size_t, radix> next{};
    std::size_t passed = 0;
    for (unsigned rank = 0; rank < radix; ++rank)
      for (std::size_t other = 0; other < counts.size() / radix; ++other) {
        const unsigned digit = order.digit_with(rank);
        if (other == share)
          next[digit] = passed;
        passed += counts[(other * radix) + digit];
      }
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      if (const std::size_t place = next[Order::digit(std::bit_cast<Bits>(from.keys[at]), order.pass())]++;
          place < shares.size()) {
        ferry::unchecked(to.keys[place]) = from.keys[at];
        if constexpr (Arrays::has_values)
          ferry::unchecked(to.values[place]) = from.values[at];
      }
  }
};

/// Only the lowest `bits` of the keys may differ.
template <RadixKey Key, RadixValue T>
void radix_sort(const auto& caller, Pairs<Key, T> pairs, std::size_t size, bool is_descending,
                unsigned bits = any_bits) {
  if (size < 2)
    return;
  // An even number of passes ends in the caller's arrays.
  const auto passes = static_cast<unsigned>(std::min(2 * pieces_of(bits, std::size_t{2} * CHAR_BIT), sizeof(Key)));
  Buffer<Key> spare_keys = caller.template scratch<Key>(size);
  Buffer<T> spare_values = pairs.has_values ? caller.template scratch<T>(size) : Buffer<T>();
  Pairs<Key, T> from = pairs;
  Pairs<Key, T> to{spare_keys.data(), spare_values.data()};
  caller.choose([&](const auto& on) { RadixByTeams<Key, T>::run(on, from, to, size, is_descending, passes); },
                [&](const auto& on) { RadixByShares<Key, T>::run(on, from, to, size, is_descending, passes); });
  if constexpr (sizeof(Key) == 1) {
    detail::copy_elements(caller, from.keys, size, pairs.keys);
    if constexpr (Pairs<Key, T>::has_values)
      detail::copy_elements(caller, from.values, size, pairs.values);
  }
}

} // namespace ferry::detail
