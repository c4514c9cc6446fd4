// Kernels read lists, trees and graphs, whose pointers keep their identity.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <ferry/algorithm.hpp>

#include <sys/mman.h>

#include <memory>

namespace {

constexpr int n = 300;

struct Link {
  int value = 0;
  const Link* next = nullptr;
};

/// Returns the sum of the values in the first `steps` links from each start.
std::vector<long> walk(const std::vector<const Link*>& starts, int steps) {
  std::vector<long> sums(starts.size());
  ferry::offload(starts.size(), [&](std::size_t i) {
    const Link* link = starts[i];
    for (int step = 0; step < steps && link != nullptr; ++step, link = link->next)
      sums[i] += link->value;
  });
  return sums;
}

void lists_and_rings() {
  static const Link global{.value = 100};
  const auto heap = std::make_unique<Link>(10, &global);
  Link local{.value = 1, .next = heap.get()};
  REQUIRE(walk({&local, heap.get(), &global, nullptr}, 5) == std::vector<long>{111, 110, 100, 0});
  heap->next = &local;
  REQUIRE(walk({&local, heap.get()}, 5) == std::vector<long>{23, 32});
  local.next = &local;
  REQUIRE(walk({&local, heap.get()}, 5) == std::vector<long>{5, 14});
  REQUIRE(local.next == &local && heap->next == &local);
}

void null_is_a_fault() {
  const Link last{.value = 2};
  const Link first{.value = 1, .next = &last};
  std::vector<const Link*> starts = {&first, &first, &last};
  std::vector<int> seconds(3);
  const auto read = [&] { ferry::offload(3, [&](int i) { seconds[i] = starts[i]->next->value; }); };
  require_error({"at index 2", "null"}, read);
  starts[2] = &first;
  read();
  REQUIRE(all_equal(seconds, 2));
}

struct Tree {
  int key = 0;
  const Tree* parent = nullptr;
  std::vector<int> notes;
  std::unique_ptr<Tree> less, more;
};

void insert(std::unique_ptr<Tree>& tree, int key, const Tree* parent = nullptr) {
  if (tree)
    return insert(key < tree->key ? tree->less : tree->more, key, tree.get());
  tree = std::make_unique<Tree>(key, parent, std::vector<int>(key % 3, key));
}

/// Goes down to the key, and up again. Returns the sum of the notes on the way up, or -1 if the key is not there.
int notes_above(const Tree* tree, int key) {
  while (tree != nullptr && tree->key != key)
    tree = (key < tree->key ? tree->less : tree->more).get();
  int sum = tree != nullptr ? 0 : -1;
  for (; tree != nullptr; tree = tree->parent)
    for (const int note : tree->notes)
      sum += note;
  return sum;
}

int size_of(const Tree* tree) {
  return tree != nullptr ? 1 + size_of(tree->less.get()) + size_of(tree->more.get()) : 0;
}

void trees() {
  std::unique_ptr<Tree> root;
  std::vector<int> sums(n);
  for (const int keys : {0, 1, 200}) {
    root.reset();
    for (int k = 0; k < keys; ++k)
      insert(root, (150 + (k * 113)) % n);
    ferry::offload(n, [&](int key) { sums[key] = notes_above(root.get(), key); });
    for (int key = 0; key < n; ++key)
      REQUIRE(sums[key] == notes_above(root.get(), key));
    ferry::offload(2, [&](int i) { sums[i] = size_of(root.get()); });
    REQUIRE(sums[1] == keys);
  }

  const std::vector<int> keys = counting<int>(n);
  const Tree* top = root.get();
  REQUIRE(std::count_if(ferry::par, keys.begin(), keys.end(), [=](int key) { return notes_above(top, key) >= 0; }) ==
          200);
}

void pointers_keep_their_identity() {
  struct Vertex {
    std::vector<const Vertex*> edges;
  };
  std::vector<Vertex> vertices(n);
  for (int v = 0; v < n; ++v)
    vertices[v].edges = {&vertices[(v + 1) % n], &vertices[(v + n - 1) % n], &vertices[v / 2], nullptr};
  const Vertex* chosen = &vertices[7];
  struct Answer {
    int returns = 0, to_chosen = 0;
    const Vertex* second = nullptr;
    bool operator==(const Answer&) const = default;
  };
  const auto ask = [&](int v) {
    Answer answer;
    for (const Vertex* neighbour : vertices[v].edges) {
      answer.to_chosen += neighbour == chosen ? 1 : 0;
      if (neighbour != nullptr)
        for (const Vertex* back : neighbour->edges)
          answer.returns += back == &vertices[v] ? 1 : 0;
    }
    answer.second = vertices[v].edges[0]->edges[2];
    return answer;
  };
  std::vector<Answer> answers(n);
  ferry::offload(n, [&](int v) { answers[v] = ask(v); });
  for (int v = 0; v < n; ++v)
    REQUIRE(answers[v] == ask(v));
  REQUIRE(answers[14] == Answer{.returns = 2, .to_chosen = 1, .second = chosen});
}

/// These would overflow the stack if Ferry recursed along them, and take hours if its time were quadratic.
void large_structures() {
  const int many = or_if_emulated(1'000'000, 2000);
  std::vector<Link> links(many, Link{.value = 1});
  for (long k = 0; k + 1 < many; ++k) // The chain jumps about in memory.
    links[k * 7919 % many].next = &links[(k + 1) * 7919 % many];
  REQUIRE(walk({links.data()}, many + 5)[0] == many);
  links[(many - 1L) * 7919 % many].next = links.data();
  REQUIRE(walk({links.data()}, many + 5)[0] == many + 5);

  std::vector<std::vector<int>> rows(many);
  rows[many - 2] = {3, 4};
  long sum = 0;
  ferry::offload(many, [&](int r) {
    for (const int value : rows[r])
      sum += value;
  });
  REQUIRE(sum == 7);
}

void unknown_targets_are_named() {
  struct Probe {
    const double* samples;
  };
  struct Station {
    std::vector<Probe> probes;
  };
  const std::vector<double> known = {1, 2, 3};
  std::vector<Station> stations(4, Station{std::vector<Probe>(3, Probe{known.data()})});
  void* mapped = mmap(nullptr, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  stations[2].probes[1].samples = static_cast<const double*>(mapped);
  std::vector<double> values(4, 1);
  const auto read = [&] {
    ferry::offload(4, [&](int s) { values[s] = stations[s].probes[1].samples[static_cast<int>(values[s])]; });
  };
  require_error({"'stations[2].probes[1].samples'", "std::span"}, read);
  REQUIRE(all_equal(values, 1));
  stations[2].probes[1].samples = &known[1];
  read();
  REQUIRE(values == std::vector<double>{2, 2, 3, 2});
}

} // namespace

int main() {
  lists_and_rings();
  null_is_a_fault();
  trees();
  pointers_keep_their_identity();
  large_structures();
  unknown_targets_are_named();
}
