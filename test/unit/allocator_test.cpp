#include "devices/allocator.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ferry::runtime {
namespace {

/// Hands out addresses up to a budget, and never touches them.
class Budget final : public Backend {
public:
  explicit Budget(std::size_t bytes) : left(bytes) {}

  void* allocate(std::size_t bytes) override {
    if (bytes > left)
      return nullptr;
    left -= bytes;
    ++allocations;
    next_ += bytes + 16;
    sizes_[next_ - bytes] = bytes;
    return reinterpret_cast<void*>(next_ - bytes);
  }
  void free(void* memory) override { left += sizes_.extract(reinterpret_cast<std::uintptr_t>(memory)).mapped(); }

  [[nodiscard]] std::string model() const override { return {}; }
  [[nodiscard]] std::string architecture() const override { return {}; }
  [[nodiscard]] const Image* image_for(const Program&) const override { return nullptr; }
  void start() override {}
  void* allocate_shared(std::size_t) override { return nullptr; }
  void upload(void*, const void*, std::size_t) override {}
  void download(void*, const void*, std::size_t) override {}
  LoadedKernel load(const Program&, std::size_t, const abi::Plan&) override { return {}; }
  void copy(void*, const void*, std::size_t) override {}
  void zero(void*, std::size_t) override {}
  void launch(const KernelLaunch&) override {}
  void wait() override {}

  std::size_t left;
  int allocations = 0;

private:
  std::uintptr_t next_ = 0;
  std::map<std::uintptr_t, std::size_t> sizes_;
};

constexpr std::size_t mebibyte = 1 << 20;

TEST(Allocator, ReusesWhatWasFreed) {
  Budget device(100 * mebibyte);
  Allocator allocator(device, [] {});
  for (std::size_t round = 0; round < 100; ++round)
    EXPECT_NE(allocator.allocate((8 * mebibyte) + round).data(), nullptr);
  EXPECT_EQ(device.allocations, 1);
  EXPECT_EQ(allocator.bytes_in_use(), 0U);
}

TEST(Allocator, KnowsWhichBlocksTheDeviceMayStillUse) {
  Budget device(100 * mebibyte);
  Allocator allocator(device, [] {});
  const auto borrow = [&] { return allocator.allocate(mebibyte).was_idle(); };
  EXPECT_TRUE(borrow());
  allocator.note_work();
  EXPECT_TRUE(borrow()); // It was freed before that work.
  EXPECT_FALSE(borrow());
  allocator.note_finish();
  allocator.note_work();
  EXPECT_TRUE(borrow());
  EXPECT_FALSE(borrow());
}

TEST(Allocator, GivesUpItsCacheBeforeItFails) {
  Budget device(100 * mebibyte);
  Allocator allocator(device, [] {});
  EXPECT_NE(allocator.allocate(40 * mebibyte).data(), nullptr);
  const Allocation large = allocator.allocate(90 * mebibyte);
  EXPECT_NE(large.data(), nullptr);
  EXPECT_EQ(allocator.allocate(40 * mebibyte).data(), nullptr);
  EXPECT_EQ(allocator.allocate(SIZE_MAX).data(), nullptr);
}

TEST(Allocator, EverLargerSizesDoNotPileUp) {
  const std::size_t all = 100'000 * mebibyte;
  Budget device(all);
  Allocator allocator(device, [] {});
  for (std::size_t size = mebibyte; size < 500 * mebibyte; size += mebibyte)
    static_cast<void>(allocator.allocate(size));
  EXPECT_LT(all - device.left, 1100 * mebibyte);
}

TEST(Allocator, LiveBlocksAreAlignedAndDisjoint) {
  Budget device(SIZE_MAX);
  Allocator allocator(device, [] {});
  std::mt19937 random(1);
  std::vector<std::pair<Allocation, std::size_t>> live(20);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t bytes = 1 + (random() % 5000);
    const std::size_t alignment = std::size_t{1} << (random() % 12);
    const std::size_t skew = random() % alignment;
    Allocation added = allocator.allocate(bytes, alignment, skew);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(added.data()) % std::max<std::size_t>(alignment, 256), skew);
    for (const auto& [other, size] : live)
      ASSERT_TRUE(other.data() + size <= added.data() || added.data() + bytes <= other.data());
    live[random() % live.size()] = {std::move(added), bytes};
  }
}

} // namespace
} // namespace ferry::runtime
