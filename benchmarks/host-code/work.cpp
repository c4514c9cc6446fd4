#include "work.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <string>

namespace {

long sort_numbers() {
  std::vector<unsigned> numbers(300'000);
  std::ranges::generate(numbers, std::minstd_rand()); // NOLINT(bugprone-random-generator-seed)
  std::ranges::sort(numbers);
  return numbers[1000];
}

long count_words() {
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed)
  std::map<std::string, std::vector<int>> places;
  for (int i = 0; i < 60'000; ++i)
    places["a word that needs the heap, " + std::to_string(random() % 20'000)].push_back(i);
  return std::ssize(places);
}

struct Tree {
  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  virtual ~Tree() = default;
  [[nodiscard]] virtual long leaves() const { return 1; }
};

struct Fork : Tree {
  std::unique_ptr<Tree> left, right;
  [[nodiscard]] long leaves() const override { return left->leaves() + right->leaves(); }
};

std::unique_ptr<Tree> grow(int depth) {
  if (depth == 0)
    return std::make_unique<Tree>();
  auto fork = std::make_unique<Fork>();
  fork->left = grow(depth - 1);
  fork->right = grow(depth - 1);
  return fork;
}

long build_trees() {
  long leaves = 0;
  for (int round = 0; round < 100; ++round)
    leaves += grow(12)->leaves();
  return leaves;
}

} // namespace

std::vector<Workload> workloads() {
  return {{"sorting", sort_numbers}, {"a map of strings", count_words}, {"trees of small objects", build_trees}};
}
