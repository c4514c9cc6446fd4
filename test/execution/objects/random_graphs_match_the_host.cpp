// Random launches over a random graph of objects, with random edits by the host in between, give what the serial loops
// give. The arguments, if any, are the first seed and the number of seeds.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"
#include "loop.hpp"

#include <array>
#include <memory>
#include <random>
#include <utility>

namespace {

using Row = std::vector<unsigned>;

struct Node {
  unsigned value = 0;
  Row items;
  const Node* next = nullptr;
  std::vector<const Node*> edges;
};

struct Cell {
  unsigned weight = 0, total = 0;
  Row neighbours;
};

unsigned mix(unsigned hash, unsigned value) { return (hash * 31) + value + 1; }

unsigned hash_of(const Row& row) {
  unsigned hash = 0;
  for (const unsigned value : row)
    hash = mix(hash, value);
  return hash;
}

/// Goes a few steps through the graph, on a way that depends on all that it meets.
unsigned wander(const Node* start) {
  unsigned hash = 0;
  const Node* at = start;
  for (int step = 0; step < 6 && at != nullptr; ++step) {
    hash = mix(mix(hash, at->value), hash_of(at->items));
    at = hash % 2 == 0 || at->edges.empty() ? at->next : at->edges[hash / 2 % at->edges.size()];
    hash += at == start ? 1 : 0;
  }
  return hash;
}

template <bool Offloads> class World {
public:
  explicit World(unsigned seed) : random_(seed) {
    for (std::size_t count = 1 + below(seed % 4 == 0 ? 300 : 12); count > 0; --count)
      grow();
    for (std::size_t k = 0; k < 2 * nodes_.size(); ++k)
      link();
  }

  /// Returns all that the host has seen. It looks only now and then, so most results stay on the device.
  std::vector<unsigned> run(int steps) {
    for (int step = 0; step < steps; ++step) {
      // A launch that comes again finds what it knew of the data, which may be out of date.
      const std::size_t kernel = below(10);
      for (std::size_t times = 1 + below(3); times > 0; --times) {
        launch(kernel);
        for (std::size_t edits = below(3); edits > 0; --edits)
          edit();
      }
    }
    for (std::size_t k = 0; k < nodes_.size(); ++k)
      for (const unsigned value : {hash_of(grid_[k]), hash_of(spare_[k]), hash_of(cells_[k].neighbours),
                                   cells_[k].total, hash_of(nodes_[k]->items), nodes_[k]->value, flat_[k]})
        seen_.push_back(value);
    return seen_;
  }

private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::size_t any_index() { return below(nodes_.size()); }
  const Node* any_target() { return below(6) == 0 ? nullptr : nodes_[any_index()].get(); }

  [[gnu::noinline]] Row new_row() {
    Row row(below(below(20) == 0 ? 1500 : 6));
    for (unsigned& value : row)
      value = random_();
    return row;
  }

  [[gnu::noinline]] Row& any_row() {
    const std::size_t k = any_index();
    return *std::array{&grid_[k], &spare_[k], &cells_[k].neighbours, &nodes_[k]->items}[below(4)];
  }

  [[gnu::noinline]] void grow() {
    grid_.push_back(new_row());
    spare_.push_back(new_row());
    cells_.push_back({.weight = static_cast<unsigned>(random_()), .neighbours = new_row()});
    nodes_.push_back(std::make_unique<Node>(static_cast<unsigned>(random_()), new_row()));
    flat_.push_back(0);
  }

  [[gnu::noinline]] void shrink(std::size_t k) {
    for (const std::unique_ptr<Node>& node : nodes_) {
      std::erase(node->edges, nodes_[k].get());
      if (node->next == nodes_[k].get())
        node->next = nullptr;
    }
    nodes_.erase(nodes_.begin() + k);
    grid_.erase(grid_.begin() + k);
    spare_.pop_back();
    cells_.erase(cells_.begin() + k);
    flat_.pop_back();
  }

  [[gnu::noinline]] void link() {
    Node& node = *nodes_[any_index()];
    if (const Node* target = any_target(); below(2) == 0)
      node.next = target;
    else if (node.edges.empty() || below(2) == 0)
      node.edges.push_back(target);
    else
      node.edges[below(node.edges.size())] = target;
  }

  [[gnu::noinline]] void edit() {
    Row& row = any_row();
    const std::size_t k = any_index();
    switch (below(16)) {
    case 0:
      if (!row.empty())
        row[below(row.size())] += 7;
      return;
    case 1:
      return row.push_back(random_());
    case 2:
      return row.resize(below(row.size() + 3));
    case 3:
      return row.shrink_to_fit();
    case 4:
      return row.swap(any_row());
    case 5:
      row = any_row();
      return;
    case 6:
      row = new_row();
      return;
    case 7:
      return grid_.swap(spare_);
    case 8:
      return nodes_[k].swap(nodes_[any_index()]);
    case 9:
      ++cells_[k].weight;
      ++nodes_[k]->value;
      return;
    case 10:
      return grow();
    case 11:
      if (nodes_.size() > 1)
        shrink(k);
      return;
    case 12:
      return seen_.push_back(hash_of(row));
    case 13:
      return seen_.push_back(flat_[k] + cells_[k].total + nodes_[k]->value);
    default:
      return link();
    }
  }

  [[gnu::noinline]] void launch(std::size_t kernel) {
    const std::size_t size = nodes_.size();
    const std::size_t count = below(4) == 0 ? 1 + below(size) : size;
    switch (kernel) {
    case 0:
      return loop<Offloads>(count, [&](std::size_t i) {
        for (unsigned& value : grid_[i])
          value = mix(value, flat_[i]);
      });
    case 1:
      return loop<Offloads>(count, [&](std::size_t i) {
        if (!spare_[i].empty())
          spare_[i].back() += hash_of(grid_[(i + 1) % size]);
      });
    case 2:
      return loop<Offloads>(count, [&](std::size_t i) {
        for (const unsigned other : cells_[i].neighbours)
          cells_[i].total = mix(cells_[i].total, cells_[other % size].weight);
      });
    case 3:
      return loop<Offloads>(count, [&](std::size_t i) { flat_[i] += wander(nodes_[i].get()); });
    case 4:
      return loop<Offloads>(count, [&](std::size_t i) {
        nodes_[i]->value += cells_[i].total;
        for (unsigned& item : nodes_[i]->items)
          item += nodes_[i]->value;
      });
    case 5: {
      Row& row = any_row();
      return loop<Offloads>(row.size(), [&](std::size_t i) { row[i] = mix(row[i], i); });
    }
    case 6: {
      unsigned sum = 0;
      loop<Offloads>(count, [&](std::size_t i) { sum += hash_of(spare_[i]) + hash_of(cells_[i].neighbours); });
      return seen_.push_back(sum);
    }
    case 7: {
      const Node* root = any_target();
      return loop<Offloads>(count, [&](std::size_t i) { flat_[i] = mix(flat_[i], wander(root)); });
    }
    case 8:
      return loop<Offloads>(count, [&](std::size_t i) { cells_[i].weight += flat_[i]; });
    default:
      return launch_through_pointers();
    }
  }

  /// These lead to rows that also belong to the other levels.
  void launch_through_pointers() {
    std::vector<unsigned*> firsts;
    for (int tries = 0; tries < 5; ++tries)
      if (Row& row = any_row(); !row.empty() && std::ranges::count(firsts, row.data()) == 0)
        firsts.push_back(row.data());
    loop<Offloads>(firsts.size(), [&](std::size_t i) { firsts[i][0] = mix(firsts[i][0], i); });
  }

  std::minstd_rand random_;
  std::vector<Row> grid_, spare_;
  std::vector<Cell> cells_;
  std::vector<std::unique_ptr<Node>> nodes_;
  Row flat_, seen_;
};

} // namespace

int main(int count, char** arguments) {
  const int first = count > 1 ? std::stoi(arguments[1]) : 1;
  const int seeds = count > 2 ? std::stoi(arguments[2]) : or_if_emulated(100, 3);
  constexpr int steps = 40;
  for (int seed = first; seed < first + seeds; ++seed) {
    const std::string name = "seed " + std::to_string(seed);
    try {
      report_unless(World<true>(seed).run(steps) == World<false>(seed).run(steps), name.c_str());
    } catch (const ferry::Error& error) {
      report_unless(false, (name + ": " + error.what()).c_str());
    }
  }
}
