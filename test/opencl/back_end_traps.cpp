// Left alone, LLVM 22's SPIR-V back end aborts on each of these kernels or compiles it wrongly, or a driver does.
// RUN: %build %s -fplugin-arg-ferry-arch=spirv -fplugin-arg-ferry-fp=strict -fexcess-precision=16 -o %t
// RUN: %{validate-spirv} %t
// RUN: %{on-opencl} %t
#include "check.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <random>

namespace {

using Word = std::uint64_t;
constexpr int cases = 512;

/// Random bits, with many runs of zeros and of ones.
const std::vector<Word> inputs = [] {
  std::mt19937_64 random(21);
  std::vector<Word> words(8UL * cases);
  for (Word& word : words) {
    word = random() >> (random() % 3 == 0 ? random() % 64 : 0) << (random() % 3 == 0 ? random() % 64 : 0);
    word = std::array{word, word, word, ~word, Word{0}, ~Word{0}}[random() % 6];
  }
  return words;
}();

/// `compute` takes eight words, and returns an array of numbers.
void agree(auto compute, int line = __builtin_LINE()) {
  using Input = std::array<Word, 8>;
  const auto input = [](int i) {
    Input words;
    std::copy_n(inputs.begin() + (8L * i), 8, words.begin());
    return words;
  };
  std::vector<decltype(compute(Input()))> results(cases);
  ferry::offload(cases, [&](int i) { results[i] = compute(input(i)); });
  for (int i = 0; i < cases; ++i)
    for (std::size_t k = 0; const auto wanted : compute(input(i))) {
      report_unless(results[i][k] == wanted, ("result " + std::to_string(k)).c_str(), __FILE__, line);
      ++k;
    }
}

template <int Bits> void odd_integers_keep_their_widths() {
  using Unsigned = unsigned _BitInt(Bits);
  using Signed = _BitInt(Bits);
  agree([](const auto& words) {
    const auto join = [&](int first) {
      return static_cast<Unsigned>((static_cast<unsigned _BitInt(192)>(words[first]) << 128) |
                                   (static_cast<unsigned _BitInt(192)>(words[first + 1]) << 64) | words[first + 2]);
    };
    const Unsigned a = join(0);
    const Unsigned b = join(3);
    const auto c = static_cast<Signed>(a);
    const auto d = static_cast<Signed>(b);
    const unsigned shift = words[6] % Bits;
    Unsigned sum;
    const std::array<int, 7> counts = {a < b,
                                       c <= d,
                                       a == b,
                                       __builtin_add_overflow(a, b, &sum),
                                       __builtin_clzg(a, Bits),
                                       __builtin_ctzg(a, Bits),
                                       __builtin_popcountg(a)};
    Word packed = 0;
    for (const int count : counts)
      packed = (packed << 8) | count;
    return std::array<Unsigned, 13>{sum,
                                    Unsigned(a - b),
                                    Unsigned(a * b),
                                    Unsigned(a / (b | 1U)),
                                    Unsigned(c % ((d | 1) == -1 ? Signed(1) : Signed(d | 1))),
                                    Unsigned(a << shift),
                                    Unsigned(a >> shift),
                                    Unsigned(c >> shift),
                                    Unsigned(std::min(c, d)),
                                    Unsigned(packed),
                                    Unsigned(packed >> 24),
                                    Unsigned(packed >> 48),
                                    Unsigned(std::bit_cast<Word>(static_cast<double>(c)) >> 40)};
  });
}

void intrinsics_keep_their_meanings() {
  agree([](const auto& words) {
    const Word a = words[0];
    const Word b = words[1];
    const auto c = static_cast<std::int32_t>(a);
    const auto d = static_cast<std::int32_t>(b);
    std::int64_t product = 0;
    std::int32_t difference = 0;
    return std::array<Word, 13>{
        std::rotl(a, d & 127),
        std::rotr(static_cast<std::uint16_t>(a), d & 31),
        __builtin_bswap64(a),
        __builtin_bitreverse32(c),
        __builtin_mul_overflow(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b), &product),
        __builtin_sub_overflow(c, d, &difference),
        static_cast<Word>(__builtin_elementwise_add_sat(c, d)),
        __builtin_elementwise_sub_sat(a, b),
        static_cast<Word>(std::countr_zero(static_cast<std::uint8_t>(a))),
        static_cast<Word>((c > d) - (c < d)),
        static_cast<Word>(static_cast<unsigned __int128>(a) * b >> 64),
        static_cast<std::uint32_t>(static_cast<std::int8_t>(a)),
        static_cast<Word>((c < 0) < (d < 0))};
  });
}

template <class Real, class Bits> Word bits_unless_nan(Real x) {
  return std::isnan(static_cast<float>(x)) ? 1 : std::bit_cast<Bits>(x);
}

void floats_follow_ieee_754() {
  agree([](const auto& words) {
    const auto a = std::bit_cast<float>(static_cast<std::uint32_t>(words[0] >> 32));
    const auto b = std::bit_cast<float>(static_cast<std::uint32_t>(words[1]));
    const auto bits = bits_unless_nan<float, std::uint32_t>;
    return std::array<Word, 7>{bits(a / b),
                               bits(std::sqrt(a)),
                               bits((a * b) + a),
                               bits(__builtin_elementwise_minimum(a, -b)),
                               bits(__builtin_elementwise_maximum(-a, b)),
                               static_cast<Word>(std::fpclassify(a)),
                               __builtin_isfpclass(b, __FPCLASS_NEGSUBNORMAL | __FPCLASS_POSZERO | __FPCLASS_POSINF) !=
                                   0};
  });
}

template <class Short> void short_floats_round_once() {
  agree([](const auto& words) {
    const auto a = std::bit_cast<Short>(static_cast<std::uint16_t>(words[0]));
    const auto b = std::bit_cast<Short>(static_cast<std::uint16_t>(words[1] >> 48));
    const auto bits = bits_unless_nan<Short, std::uint16_t>;
    // This lies just beside a tie, and rounding it to `float` would put it there.
    const double middle = (double{a} + double{std::bit_cast<Short>(static_cast<std::uint16_t>(words[0] + 1))}) / 2;
    return std::array<Word, 8>{bits(a + b),
                               bits(a * b),
                               bits(a / b),
                               a < b,
                               bits_unless_nan<float, std::uint32_t>(a),
                               bits(static_cast<Short>(middle)),
                               bits(static_cast<Short>(middle * (1 + 0x1p-40))),
                               bits(static_cast<Short>(middle * (1 - 0x1p-40)))};
  });
}

void odd_accesses_touch_only_their_bytes() {
  struct [[gnu::packed]] Record {
    std::array<std::uint8_t, 3> colour;
    double weight;
    unsigned flags : 23;
  };
  std::vector<Record> records(cases);
  std::memcpy(records.data(), inputs.data(), cases * sizeof(Record));
  std::vector<Word> seen(cases);
  ferry::offload(cases, [&](int i) {
    unsigned colour = 0;
    std::memcpy(&colour, &records[i].colour, 3);
    seen[i] = colour + (Word{records[i].flags} << 32);
    records[i].weight = i;
  });
  for (int i = 0; i < cases; ++i) {
    Record old{};
    std::memcpy(&old, reinterpret_cast<const char*>(inputs.data()) + (i * sizeof old), sizeof old);
    REQUIRE(seen[i] == old.colour[0] + (old.colour[1] << 8) + (old.colour[2] << 16) + (Word{old.flags} << 32));
    REQUIRE(records[i].colour == old.colour && records[i].weight == i && records[i].flags == old.flags);
  }
}

void large_alignments_hold() {
  agree([](const auto& words) {
    alignas(512) std::array<Word, 4> local = {1, 2, 3, 4};
    local[words[0] % 4] = words[1];
    return std::array{local[0], local[words[2] % 4]};
  });
}

constexpr std::array<const char*, 3> names = {"alpha", &"beta"[1], "gamma"};
struct [[gnu::packed]] Named {
  char initial;
  const char* name;
};
constexpr std::array<Named, 2> packed_names = {{{.initial = 'd', .name = "delta"}, {.initial = 'z', .name = "zeta"}}};
constexpr auto squares = [] {
  std::array<Word, 70'000> all{};
  for (Word k = 0; k < all.size(); k += 7)
    all[k] = k * k;
  return all;
}();

void constants_keep_their_contents() {
  agree([](const auto& words) {
    return std::array<Word, 3>{static_cast<Word>(names[words[0] % 3][words[1] % 3]), squares[words[2] % 10'000 * 7],
                               static_cast<Word>(packed_names[words[3] % 2].name[words[4] % 4])};
  });
}

void vectors_of_any_length_work() {
  using Five = float __attribute__((ext_vector_type(5)));
  using Bytes = unsigned char __attribute__((vector_size(8)));
  agree([](const auto& words) {
    Five x = static_cast<float>(words[0] % 100);
    x[words[1] % 5] = 3;
    const auto bytes = std::bit_cast<Bytes>(words[2]);
    return std::array<Word, 3>{static_cast<Word>((x * x)[words[3] % 5]), std::bit_cast<Word>(bytes + bytes),
                               __builtin_reduce_max(bytes)};
  });
}

/// Neighbours share a word. The pointer is generic, since it may also lead to a local variable.
void narrow_and_generic_atomics_work() {
  std::vector<std::uint8_t> counts(7);
  std::vector<float> sums(3);
  std::vector<int> kept(cases);
  ferry::offload(cases, [&](int i) {
    std::atomic_ref(counts[i % 7]) += 1;
    float own = 1;
    std::atomic_ref(inputs[i] % 2 == 0 ? sums[i % 3] : own) += 2;
    kept[i] = static_cast<int>(own);
  });
  std::vector<float> wanted(3);
  for (int i = 0; i < cases; ++i) {
    wanted[i % 3] += inputs[i] % 2 == 0 ? 2 : 0;
    REQUIRE(kept[i] == (inputs[i] % 2 == 0 ? 1 : 3));
  }
  REQUIRE(sums == wanted && counts[0] == 74 && all_equal(std::span(counts).subspan(1), 73));
}

Word odd_steps(Word n, const Word* parent);

Word even_steps(Word n, const Word* parent) {
  const std::array<Word, 2> own = {n, *parent + 1};
  return n < 2 ? *parent : (3 * odd_steps(n - 1, &own[n % 2])) + even_steps(n - 2, &own[1]) + own[0];
}

Word odd_steps(Word n, const Word* parent) { return n == 0 ? 7 : even_steps(n - 1, parent) * (*parent + n); }

void recursion_keeps_each_frame() {
  agree([](const auto& words) { return std::array{even_steps(words[0] % 12, &words[1])}; });
}

} // namespace

int main() {
  odd_integers_keep_their_widths<24>();
  odd_integers_keep_their_widths<128>();
  odd_integers_keep_their_widths<150>();
  intrinsics_keep_their_meanings();
  floats_follow_ieee_754();
  short_floats_round_once<_Float16>();
  short_floats_round_once<__bf16>();
  odd_accesses_touch_only_their_bytes();
  large_alignments_hold();
  constants_keep_their_contents();
  vectors_of_any_length_work();
  narrow_and_generic_atomics_work();
  recursion_keeps_each_frame();
}
