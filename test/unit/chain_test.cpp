// Which launches make a chain, and which accesses of their code the runtime can follow.

#include "chains/chain.hpp"
#include "chains/ptx_accesses.hpp"

#include <gtest/gtest.h>

namespace ferry::runtime {
namespace {

/// Launches of a kernel whose leaf 0 is read at `i + shift`, and whose leaf 1 is written at `i`. Both have doubles.
class Copier {
public:
  explicit Copier(std::int64_t shift) : shift_(8 * shift), link_plan_(summary(), 2) {}

  bool add_to(Chain& chain, std::uintptr_t from, std::uintptr_t to, std::int64_t count = 32) {
    const auto use = [&](std::uintptr_t origin, std::int64_t shift, bool writes) {
      return ArrayUse{
          reinterpret_cast<const std::byte*>(origin), {origin + shift, origin + shift + (8 * count)}, writes};
    };
    const std::array arrays = {use(from, shift_, false), use(to, 0, true)};
    std::array<std::uint64_t, 2> block = {from, to};
    const Link link{link_plan_, variant_, arrays};
    return chain.add({.kernel = kernel_,
                      .domain = {.end = {count}},
                      .plan = plan_,
                      .geometry = {.block = {32, 1, 1}},
                      .block = block,
                      .link = &link});
  }

private:
  [[nodiscard]] abi::Summary summary() const {
    using enum abi::Op;
    return {.nodes = {{.op = index},
                      {.op = constant, .number = 8},
                      {.op = mul, .a = 0, .b = 1},
                      {.op = constant, .number = shift_},
                      {.op = add, .a = 2, .b = 3}},
            .accesses = {{.leaf = 0, .offset = 4, .size = 1},
                         {.kind = abi::AccessKind::write, .leaf = 1, .offset = 2, .size = 1}}};
  }

  std::int64_t shift_;
  LinkPlan link_plan_;
  LoadedKernel kernel_;
  abi::Plan plan_;
  abi::Variant variant_;
};

constexpr std::uintptr_t x = 0x1000, y = 0x2000, z = 0x3000;

TEST(Chain, EndsWhereAnIndexNeedsAnothersElement) {
  Copier own(0);
  Copier next(1);
  Chain chain;
  EXPECT_TRUE(next.add_to(chain, x, y));
  EXPECT_TRUE(own.add_to(chain, y, z));
  EXPECT_FALSE(next.add_to(chain, z, y)); // It reads what another index has written.
  EXPECT_FALSE(own.add_to(chain, z, x));  // It writes what another index has read.
  EXPECT_FALSE(own.add_to(chain, y + 8, z));
  EXPECT_FALSE(own.add_to(chain, y, z, 31));
  EXPECT_TRUE(next.add_to(chain, z - 8, y)); // The pointer makes up for the shift.
  EXPECT_EQ(chain.arrays.size(), 3U);
}

TEST(Chain, EndsWhereAnArrayFromBeforeItIsFreed) {
  Copier own(0);
  Chain chain;
  own.add_to(chain, x, y);
  chain.note_freed({x, x + 256});
  EXPECT_FALSE(own.add_to(chain, y, z));
}

TEST(Chain, KeepsAnArrayWhoseMemoryIsUsedAgain) {
  Copier own(0);
  Chain chain;
  own.add_to(chain, x, y);
  chain.note_freed({y, y + 100});
  EXPECT_FALSE(chain.arrays[1].is_freed);
  chain.note_freed({y, z});
  EXPECT_TRUE(chain.arrays[1].is_freed);
  own.add_to(chain, z, y);
  EXPECT_FALSE(chain.arrays[1].is_freed);
}

/// Leaf 0 has its address at 8, which is in %rd1 at the start. %rd2 is an offset, and %rd3 one for a second index.
bool is_plain(const std::string& code) {
  LinkPlan plan({}, 1);
  plan.elements[0] = {.stride = 8, .size = 8};
  plan.addresses = {{.position = 8, .leaf = 0}};
  const std::string body =
      "\tmov.b64 \t%rd9, block;\n\tld.param.b64 \t%rd1, [%rd9+8];\n\tcvt.u64.u32 \t%rd3, %nctaid.x;\n"
      "\tadd.s64 \t%rd4, %rd1, %rd2;\n\tadd.s64 \t%rd5, %rd1, %rd3;\n\t" +
      code + "\n";
  return PtxAccesses(lines_of(body), "block", plan, true).is_plain[0];
}

TEST(PtxAccesses, AreLeftAloneUnlessAllAreSeen) {
  EXPECT_TRUE(is_plain("ld.global.nc.b64 \t%rd6, [%rd4];\n\tst.global.b64 \t[%rd5+8], %rd6;"));
  for (const char* code :
       {"ld.global.b32 \t%r1, [%rd4];", "ld.global.v2.b32 \t{%r1, %r2}, [%rd4];",
        "atom.global.add.f64 \t%rd6, [%rd4], %rd2;", "ld.b64 \t%rd6, [%rd4];", "st.local.b64 \t[%rd8], %rd4;",
        "{ mov.b64 {%r1, %r2}, %rd4; }", "add.s64 \t%rd7, %rd9, %rd2;", "cvta.param.u64 \t%rd7, block;",
        "ld.param.b32 \t%r1, [block+12];", "selp.b64 \t%rd6, %rd4, %rd5, %p1;\n\tst.global.b64 \t[%rd6], 0;",
        "mov.b64 \t%rd6, %rd4;\n\tmov.b64 \t%rd6, %rd5;\n\tst.global.b64 \t[%rd6], 0;"})
    EXPECT_FALSE(is_plain(code)) << code;
}

} // namespace
} // namespace ferry::runtime
