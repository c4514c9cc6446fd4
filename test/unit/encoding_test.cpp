#include <ferry/abi/encoding.hpp>
#include <ferry/abi/kernel.hpp>

#include <gtest/gtest.h>

#include <cstddef>
#include <random>

namespace ferry::abi {
namespace {

enum class Colour : std::uint8_t { red, green };
constexpr Colour last_enumerator(Colour) { return Colour::green; }

/// A record as one release knows it.
struct Earlier {
  std::string name;
  std::uint8_t count = 1;
  Colour colour = Colour::red;

  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "count", self.count);
    visit(3, "colour", self.colour);
  }
};

/// The same record in a later release: reordered, with a wider number, and with new fields of each kind.
struct Later {
  std::string name;
  std::uint32_t count = 1;
  std::uint8_t colour = 0;
  std::int64_t stride = -1;
  std::vector<Earlier> parts;
  std::uint64_t cost = 0;
  std::vector<Earlier> remarks;

  static void fields(auto& self, auto& visit) {
    visit(first_skippable_field, "cost", self.cost);
    visit(first_skippable_field + 1, "remarks", self.remarks);
    visit(4, "stride", self.stride);
    visit(5, "parts", self.parts);
    visit(3, "colour", self.colour);
    visit(2, "count", self.count);
    visit(1, "name", self.name);
  }
};

template <class Reader> Decoded<Reader> read_as(const auto& record) { return decode<Reader>(encode(record), "sample"); }

/// Gives the bytes of the record that was read, or else what was unknown in it.
template <class Record> std::string outcome(const Decoded<Record>& decoded) {
  return decoded.record ? encode(*decoded.record) : decoded.unknown;
}

TEST(Encoding, StoresOnlyFieldsThatDifferFromTheirDefaults) {
  EXPECT_EQ(encode(Earlier{}), std::string(1, '\0'));
  EXPECT_EQ(encode(Earlier{.name = "xy", .count = 0}), std::string("\6\3\2xy\4\0", 7));
}

TEST(Encoding, GivesAMissingFieldItsDefault) {
  EXPECT_EQ(outcome(read_as<Later>(Earlier{.name = "k", .count = 0, .colour = Colour::green})),
            encode(Later{.name = "k", .count = 0, .colour = 1, .stride = -1}));
}

TEST(Encoding, ReadsALaterRecordThatUsesNothingNew) {
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.name = "k", .count = 9})), encode(Earlier{.name = "k", .count = 9}));
}

TEST(Encoding, SkipsUnknownFieldsThatAreSkippable) {
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.name = "k", .cost = 1000, .remarks = {{.name = "r"}, {}}})),
            encode(Earlier{.name = "k"}));
}

TEST(Encoding, RefusesOtherUnknownFieldsAndValues) {
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.stride = 0})), "field 4 of 'sample'");
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.parts = {{}}})), "field 5 of 'sample'");
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.colour = 2})), "value 2 of 'colour'");
  EXPECT_EQ(outcome(read_as<Earlier>(Later{.count = 256})), "value 256 of 'count'");
  EXPECT_EQ(outcome(read_as<std::vector<Earlier>>(std::vector<Later>{{}, {.stride = 0}})), "field 4 of 'sample'");
}

TEST(Encoding, RefusesDamagedBytes) {
  const std::string stored = encode(Later{.name = "k", .stride = -7, .parts = {{.name = "p"}, {.count = 3}}});
  ASSERT_EQ(outcome(decode<Later>(stored)), stored);
  for (std::size_t size = 0; size < stored.size(); ++size)
    EXPECT_EQ(outcome(decode<Later>(stored.substr(0, size))), "");
  EXPECT_EQ(outcome(decode<Later>(stored + '\0')), "");
  EXPECT_EQ(outcome(decode<Later>("\3\3\7x")), "") << "a string that runs past its record";
  EXPECT_EQ(outcome(decode<Later>("\1\4")), "") << "a key with no value";

  // Changed bytes may spell another record. Then that record must survive being stored again.
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must be repeatable.
  for (int round = 0; round < 2000; ++round) {
    std::string changed = stored;
    changed[random() % changed.size()] = static_cast<char>(random());
    if (const std::optional<Later> record = decode<Later>(changed).record)
      EXPECT_EQ(outcome(read_as<Later>(*record)), encode(*record));
  }
}

// Released objects have these layouts compiled into them. The first two records may grow at their ends.
static_assert(offsetof(Module, source) == 8 && offsetof(Module, checksum) == 48 && offsetof(Module, state) == 64);
static_assert(offsetof(Status, record) == 8 && offsetof(Status, output) == 32);
static_assert(offsetof(CpuTask, number) == 48 && offsetof(CpuTask, frames) == 72 && sizeof(CpuTask) == 80);
static_assert(sizeof(Site) == 16 && sizeof(FaultRecord) == 56 && sizeof(OutputPiece) == 32);
static_assert(sizeof(Domain) == 96 && sizeof(Array) == 32 && sizeof(Counters) == 40);

} // namespace
} // namespace ferry::abi
