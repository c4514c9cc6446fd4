#include "core/settings.hpp"
#include "devices/messages.hpp"
#include "devices/thread_pool.hpp"
#include "failure_of.hpp"

#include <gtest/gtest.h>

namespace ferry::runtime {
namespace {

TEST(DeviceChoice, TakesAKindOrOneDevice) {
  EXPECT_EQ(parse_device_choice("").kind, DeviceChoice::Kind::automatic);
  EXPECT_EQ(parse_device_choice("gpu").kind, DeviceChoice::Kind::any_gpu);
  EXPECT_EQ(spell(parse_device_choice("cpu").id), "cpu:0");
  EXPECT_EQ(spell(parse_device_choice("amd:12").id), "amd:12");
  for (const char* wrong : {"CPU", "gpu:0", "cuda:", "cuda:-1", "cuda:1x", "cpu:99999999999", ":1"})
    EXPECT_FAILURE("is not understood", parse_device_choice(wrong));
}

TEST(ThreadPool, RunsEachTaskOnceForSeveralCallers) {
  ThreadPool pool(4);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers)
    caller = std::jthread([&] {
      for (std::uint32_t count = 0; count < 300; ++count) {
        std::vector<int> runs(count);
        pool.run(count, [&](std::uint32_t task) { ++runs[task]; });
        ASSERT_EQ(runs, std::vector<int>(count, 1));
      }
    });
}

TEST(Output, IsSortedByIndexAndDropsACallThatWasCutShort) {
  const std::vector<abi::OutputPiece> pieces = {{.index = {1}, .word = 0},
                                                {.index = {0}, .word = 0},
                                                {.index = {1}, .word = 11},
                                                {.index = {0}, .word = 10},
                                                {.index = {0}, .word = 0}};
  abi::Plan plan;
  plan.formats = {"<%d>"};
  const std::vector<Printed> printed = format_output(pieces, plan);
  ASSERT_EQ(printed.size(), 1U);
  EXPECT_EQ(printed[0].text, "<10><11>");
}

} // namespace
} // namespace ferry::runtime
