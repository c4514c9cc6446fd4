// Sorts numbers stably, by one byte at a time from the lowest, and moves a small value along with each.
#pragma once

#include <ferry/algorithms/elementwise.hpp>
#include <ferry/detail/relay.hpp>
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

/// Turns keys into unsigned numbers that are in the wanted order, and back.
template <RadixKey Key> class KeyOrder {
  using Raw = std::conditional_t<sizeof(Key) <= 2, std::conditional_t<sizeof(Key) == 1, std::uint8_t, std::uint16_t>,
                                 std::conditional_t<sizeof(Key) == 4, std::uint32_t, std::uint64_t>>;
  static constexpr auto all = static_cast<Raw>(-1);
  static constexpr Raw sign = std::is_signed_v<Key> ? all - (all >> 1) : 0;

public:
  using Bits = Raw;
  static constexpr Bits greatest = all;

  explicit KeyOrder(bool is_descending) : flipped_(is_descending ? all ^ sign : sign) {}

  [[nodiscard]] Bits bits_of(Key key) const { return mirrored(std::bit_cast<Raw>(key)) ^ flipped_; }
  [[nodiscard]] Key key_of(Bits bits) const { return std::bit_cast<Key>(mirrored(bits ^ flipped_)); }

  static unsigned digit(Bits bits, unsigned pass) {
    if constexpr (std::floating_point<Key>) // The two zeros are equal, so they must keep their order.
      bits = bits == sign - 1 ? sign : bits;
    return static_cast<unsigned>(bits >> (pass % sizeof(Key) * CHAR_BIT)) % radix;
  }

private:
  /// A negative floating-point number falls as its bits rise.
  static Raw mirrored(Raw raw) { return std::floating_point<Key> && (raw & sign) != 0 ? raw ^ (all >> 1) : raw; }

  Raw flipped_;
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
  static constexpr unsigned rows = std::min<unsigned>(36 * 1024 / members / pair_size, FERRY_RADIX_ROWS);
  /// Each pass has a count for each digit, and then its counter of tickets.
  static constexpr unsigned counts_pitch = radix + 16;
  static_assert(members == radix, "each member looks after one digit");

public:
  static void run(const auto& caller, Arrays& from, Arrays& to, std::size_t size, Order order, unsigned passes) {
    constexpr std::size_t most_counting_teams = FERRY_COUNT_TEAMS;
    const std::size_t tiles = pieces_of(size, Column<rows>::tile);
    Buffer<std::uint64_t> cells = caller.zeros((sizeof(Key) * counts_pitch) + (tiles * radix));
    const std::span<std::uint64_t> counts = std::span<std::uint64_t>(cells).first(sizeof(Key) * counts_pitch);
    const std::size_t rounds = pieces_of(pieces_of(size, Column<counted_rows>::tile), most_counting_teams);
    caller.template launch<count_digits>(pieces_of(size, rounds * Column<counted_rows>::tile), from.keys, size, rounds,
                                         order, counts);
    for (unsigned pass = 0; pass < passes; ++pass) {
      caller.template launch<sort_tile>(tiles, from, to, size, order, pass,
                                        counts.subspan(std::size_t{pass} * counts_pitch, counts_pitch),
                                        std::span<std::uint64_t>(cells).subspan(counts.size()));
      std::swap(from, to);
    }
  }

private:
  static constexpr unsigned counted_rows = 16;

  template <unsigned Count> static std::uint32_t* cleared_counters(unsigned me) {
    auto* const counters = shared_array<std::uint32_t, std::size_t{Count} * radix>();
    unrolled<Count>([&](unsigned k) { counters[(k * radix) + me] = 0; });
    return counters;
  }

  static void count_digits(Members team, const Key* keys, std::size_t size, std::size_t rounds, Order order,
                           std::span<std::uint64_t> counts) {
    const auto me = static_cast<unsigned>(team.rank());
    std::uint32_t* const counters = cleared_counters<sizeof(Key)>(me);
    barrier();
    for (std::size_t number = team.id() * rounds;
         number < (team.id() + 1) * rounds && number * Column<counted_rows>::tile < size; ++number) {
      const Column<counted_rows> column(me, number, size);
      std::array<Bits, counted_rows> bits{};
      unrolled<counted_rows>([&](unsigned row) { bits[row] = order.bits_of(keys[column.nearest(row)]); });
      unrolled<counted_rows>([&](unsigned row) {
        if (column.has(row))
          unrolled<sizeof(Key)>([&](unsigned pass) {
            __atomic_fetch_add(&counters[(pass * radix) + Order::digit(bits[row], pass)], 1, __ATOMIC_RELAXED);
          });
      });
    }
    barrier();
    unrolled<sizeof(Key)>([&](unsigned pass) {
      __atomic_fetch_add(&counts[(pass * counts_pitch) + me], counters[(pass * radix) + me], __ATOMIC_RELAXED);
    });
  }

  // A tile has a cell on the board for each digit. Its top byte says which pass has posted it, and whether it holds the
  // tile's own count, or the position at which the next tile's keys go.
  static constexpr unsigned mark_shift = 56;
  static std::uint64_t count_mark(unsigned pass) { return std::uint64_t{(2 * pass) + 1} << mark_shift; }
  static std::uint64_t position_mark(unsigned pass) { return std::uint64_t{(2 * pass) + 2} << mark_shift; }

  /// Returns where the keys with that digit go. It reads several earlier tiles' cells at a time, since each takes long.
  static std::uint64_t look_back(std::span<std::uint64_t> board, std::size_t number, unsigned digit, unsigned pass) {
    constexpr unsigned together = FERRY_LOOK;
    constexpr std::uint64_t contents = (std::uint64_t{1} << mark_shift) - 1;
    std::uint64_t position = 0;
    bool is_done = false;
    for (unsigned tries = 1; !is_done && is_worth_waiting(tries); ++tries) {
      std::array<std::uint64_t, together> cells{};
      unrolled<together>([&](unsigned k) {
        if (const std::size_t at = ((number - 1 - k) * radix) + digit; at < board.size())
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

  /// Returns the lanes of the caller's group that have the same digit.
  static std::uint32_t peers_with(unsigned digit) {
    std::uint32_t peers = UINT32_MAX;
    unrolled<CHAR_BIT>([&](unsigned bit) {
      const bool is_set = (digit >> bit & 1) != 0;
      const std::uint32_t votes = ballot(is_set);
      peers &= is_set ? votes : ~votes;
    });
    return peers;
  }

  static void sort_tile(Members team, Arrays from, Arrays to, std::size_t size, Order order, unsigned pass,
                        std::span<std::uint64_t> counts, std::span<std::uint64_t> board) {
    constexpr unsigned tile = Column<rows>::tile;
    const auto me = static_cast<unsigned>(team.rank());
    std::uint32_t* const counters = cleared_counters<warps>(me);
    std::uint32_t* const of_warp = counters + (me / lanes * radix);
    const std::size_t number = detail::take_ticket(team, counts);

    // Places past the end get the greatest key, and so stay at the end.
    const Column<rows> column(me, number, size);
    std::array<Bits, rows> bits{};
    auto values = blank<std::array<T, rows>>();
    unrolled<rows>([&](unsigned row) {
      bits[row] = column.has(row) ? order.bits_of(from.keys[column.at(row)]) : Order::greatest;
    });
    if constexpr (Arrays::has_values)
      unrolled<rows>([&](unsigned row) {
        if (column.has(row))
          values[row] = from.values[column.at(row)];
      });
    unrolled<rows>(
        [&](unsigned row) { __atomic_fetch_add(&of_warp[Order::digit(bits[row], pass)], 1, __ATOMIC_RELAXED); });
    barrier();

    // Each counter becomes the place in the sorted tile of that warp's first key with that digit.
    std::array<unsigned, warps> earlier{};
    unsigned count = 0;
    unrolled<warps>(
        [&](unsigned warp) { earlier[warp] = std::exchange(count, count + counters[(warp * radix) + me]); });
    std::uint64_t& own_cell = board[(number * radix) + me];
    if (number > 0)
      __atomic_store_n(&own_cell, count_mark(pass) | count, __ATOMIC_RELAXED);
    std::plus<> add;
    const unsigned lower = detail::across_team(add, me, count).lower;
    const unsigned start = me > 0 ? lower : 0;
    unrolled<warps>([&](unsigned warp) { counters[(warp * radix) + me] = start + earlier[warp]; });
    std::uint64_t position = 0;
    if (number == 0) {
      const std::uint64_t of_lower_digits =
          detail::across_team(add, me, __atomic_load_n(&counts[me], __ATOMIC_RELAXED)).lower;
      position = me > 0 ? of_lower_digits : 0;
      __atomic_store_n(&own_cell, position_mark(pass) | (position + count), __ATOMIC_RELAXED);
    }
    barrier();

    auto* const sorted_bits = shared_array<Bits, tile>();
    T* const sorted_values = shared_array<T, Arrays::has_values ? tile : 1>();
    unrolled<rows>([&](unsigned row) {
      const unsigned digit = Order::digit(bits[row], pass);
      const std::uint32_t peers = peers_with(digit);
      const unsigned leader = lanes - 1 - static_cast<unsigned>(__builtin_clz(peers));
      const unsigned rank = count_below(peers, me % lanes);
      unsigned first = 0;
      if (me % lanes == leader)
        first = __atomic_fetch_add(&of_warp[digit], rank + 1, __ATOMIC_RELAXED);
      const unsigned place = within(shuffle(first, (me & lanes) | leader) + rank, tile);
      sorted_bits[place] = bits[row];
      if constexpr (Arrays::has_values)
        sorted_values[place] = values[row];
    });

    if (number > 0) {
      position = look_back(board, number, me, pass);
      __atomic_store_n(&own_cell, position_mark(pass) | (position + count), __ATOMIC_RELAXED);
    }
    auto* const shifts = shared_array<std::uint64_t, radix>();
    shifts[me] = position - start;
    barrier();

    unrolled<rows>([&](unsigned row) {
      const unsigned place = (row * members) + me;
      const Bits moved = sorted_bits[place];
      // The keys that fill the last tile go past the end.
      if (const std::size_t at = shifts[Order::digit(moved, pass)] + place; at < size) {
        ferry::unchecked(to.keys[at]) = order.key_of(moved);
        if constexpr (Arrays::has_values)
          ferry::unchecked(to.values[at]) = sorted_values[place];
      }
    });
  }
};

/// On the CPU device, each pass has one launch that counts the digits in each share, and one that moves the keys.
template <class Key, class T> class RadixByShares {
  using Order = KeyOrder<Key>;
  using Arrays = Pairs<Key, T>;

public:
  static void run(const auto& caller, Arrays& from, Arrays& to, std::size_t size, Order order, unsigned passes) {
    const Shares shares(size, false, 16384);
    Buffer<std::size_t> counts = caller.template scratch<std::size_t>(shares.count() * radix);
    for (unsigned pass = 0; pass < passes; ++pass) {
      caller.template launch<count_share>(shares.count(), from.keys, shares, order, pass, counts);
      caller.template launch<sort_share>(shares.count(), from, to, shares, order, pass, counts);
      std::swap(from, to);
    }
  }

private:
  static void count_share(std::size_t share, const Key* keys, Shares shares, Order order, unsigned pass,
                          std::span<std::size_t> counts) {
    std::array<std::size_t, radix> own{};
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      ++own[Order::digit(order.bits_of(keys[at]), pass)];
    for (unsigned digit = 0; digit < radix; ++digit)
      counts[(share * radix) + digit] = own[digit];
  }

  static void sort_share(std::size_t share, Arrays from, Arrays to, Shares shares, Order order, unsigned pass,
                         std::span<const std::size_t> counts) {
    std::array<std::size_t, radix> next{};
    std::size_t passed = 0;
    for (unsigned digit = 0; digit < radix; ++digit)
      for (std::size_t other = 0; other < counts.size() / radix; ++other) {
        if (other == share)
          next[digit] = passed;
        passed += counts[(other * radix) + digit];
      }
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      if (const std::size_t place = next[Order::digit(order.bits_of(from.keys[at]), pass)]++; place < shares.size()) {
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
  const KeyOrder<Key> order(is_descending);
  caller.choose([&](const auto& on) { RadixByTeams<Key, T>::run(on, from, to, size, order, passes); },
                [&](const auto& on) { RadixByShares<Key, T>::run(on, from, to, size, order, passes); });
  if constexpr (sizeof(Key) == 1) {
    detail::copy_elements(caller, from.keys, size, pairs.keys);
    if constexpr (Pairs<Key, T>::has_values)
      detail::copy_elements(caller, from.values, size, pairs.values);
  }
}

} // namespace ferry::detail
