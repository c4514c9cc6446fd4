// A level moves as one copy and stays on the device, and a launch sees whatever the host has done to it since.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <memory>
#include <utility>

namespace {

constexpr int n = 600, width = 100;
constexpr std::uint64_t page = 4096, all_rows = sizeof(int) * n * width;
using Rows = std::vector<std::vector<int>>;

/// Unlike `moved_by`, it leaves on the device what is there.
ferry::Stats traffic_of(const auto& work) {
  const ferry::Stats before = ferry::stats();
  work();
  ferry::Stats after = ferry::stats();
  after.copies_to_device -= before.copies_to_device;
  after.copies_to_host -= before.copies_to_host;
  after.bytes_to_device -= before.bytes_to_device;
  after.bytes_to_host -= before.bytes_to_host;
  return after;
}

void add_up(const Rows& rows, std::vector<int>& sums) {
  ferry::offload(rows.size(), [&](std::size_t r) {
    int sum = 0;
    for (const int value : rows[r])
      sum += value;
    sums[r] = sum;
  });
}

void increment(const Rows& from, Rows& to) {
  ferry::offload(ferry::Shape{n, width}, [&](int r, int c) { to[r][c] = from[r][c] + 1; });
}

void a_steady_loop_moves_nothing() {
  Rows now(n, std::vector<int>(width));
  Rows next = now;
  const auto run = [&](int steps) {
    return traffic_of([&] {
      for (int step = 0; step < steps; ++step) {
        increment(now, next);
        std::swap(now, next);
      }
    });
  };
  const ferry::Stats first = run(2);
  REQUIRE(first.copies_to_device < 12 && first.bytes_to_device < 3 * all_rows);
  // Asking for the counts brings the results back.
  const ferry::Stats steady = run(at_run_time(10));
  REQUIRE(steady.bytes_to_device == 0 && steady.copies_to_host <= 2 && steady.bytes_to_host <= 2 * all_rows);
  REQUIRE(all_equal(now, std::vector<int>(width, 12)));

  int seen = 0;
  const ferry::Stats watched = traffic_of([&] {
    for (int step = 0; step < at_run_time(10); ++step) {
      increment(now, next);
      std::swap(now, next);
      seen += now[n / 2][3];
    }
  });
  REQUIRE(seen == 175 && watched.bytes_to_device == 0 && watched.bytes_to_host <= (2 * all_rows) + (20 * page));
}

void an_edit_moves_about_its_row() {
  Rows rows(n, std::vector<int>(width, 1));
  std::vector<int> sums(n);
  const auto sent_after = [&](const auto& edit) {
    return traffic_of([&] {
             edit();
             add_up(rows, sums);
           })
        .bytes_to_device;
  };
  REQUIRE(sent_after([] {}) >= all_rows && all_equal(sums, width));
  REQUIRE(sent_after([] {}) == 0);
  REQUIRE(sent_after([&] { rows[300][5] = 11; }) <= 2 * page && sums[300] == width + 10);
  REQUIRE(sent_after([&] { rows[7].assign(width, 2); }) <= 2 * page && sums[7] == 2 * width);

  // A change of shape may also send the level's table again.
  constexpr std::uint64_t little = all_rows / 8;
  REQUIRE(sent_after([&] { rows[8].pop_back(); }) < little && sums[8] == width - 1);
  REQUIRE(sent_after([&] { rows[8].push_back(5); }) < little && sums[8] == width + 4);
  REQUIRE(sent_after([&] { rows[9].resize(300, 3); }) < little && sums[9] == width + 600);
  REQUIRE(sent_after([&] { rows[7].swap(rows[9]); }) < little && sums[7] == width + 600 && sums[9] == 2 * width);
  REQUIRE(sent_after([&] { rows[10] = std::vector<int>(); }) < little && sums[10] == 0);
  REQUIRE(sent_after([] {}) == 0 && sums[11] == width);

  rows.erase(rows.begin());
  add_up(rows, sums);
  REQUIRE(sums[6] == width + 600 && sums[299] == width + 10 && sums[300] == width);
}

/// The device has the only current copy of each row when the host moves, frees or reuses it.
void results_follow_their_rows() {
  Rows now(n, std::vector<int>(width));
  Rows next = now;
  increment(now, next);
  next[1].reserve(1000);
  const std::vector<int> taken = std::exchange(next[2], std::vector<int>(width, 50));
  next[3] = std::vector<int>();
  next[3].resize(width, 60);
  now[4].swap(next[4]);
  ferry::offload(width, [&row = next[5]](int c) { row[c] += 70; });
  increment(next, now);
  REQUIRE(all_equal(taken, 1) && all_equal(now[0], 2) && all_equal(now[1], 2) && all_equal(now[2], 51));
  REQUIRE(all_equal(now[3], 61) && all_equal(now[4], 1) && all_equal(now[5], 72) && all_equal(now[6], 2));
}

void pointers_are_read_again() {
  Rows storage(3, std::vector<int>(width));
  std::vector<int*> rows = {storage[0].data(), storage[1].data()};
  const auto count = [&] { ferry::offload(ferry::Shape{2, width}, [&](int r, int c) { rows[r][c] += r + 1; }); };
  count();
  rows[0] = storage[2].data();
  count();
  std::swap(rows[0], rows[1]);
  count();
  REQUIRE(all_equal(storage[0], 1) && all_equal(storage[1], 5) && all_equal(storage[2], 3));
}

void lists_stay_too() {
  struct Link {
    int value;
    std::unique_ptr<Link> next;
  };
  std::vector<std::unique_ptr<Link>> lists(n);
  for (std::unique_ptr<Link>& list : lists)
    for (int k = 0; k < 20; ++k)
      list = std::make_unique<Link>(1, std::move(list));
  std::vector<int> sums(n);
  const auto walk = [&] {
    ferry::offload(n, [&](int i) {
      int sum = 0;
      for (const Link* link = lists[i].get(); link != nullptr; link = link->next.get())
        sum += link->value;
      sums[i] = sum;
    });
  };
  REQUIRE(traffic_of(walk).copies_to_device < 12 && all_equal(sums, 20));
  REQUIRE(traffic_of(walk).bytes_to_device == 0);
  lists[5]->next->value = 4;
  REQUIRE(traffic_of(walk).bytes_to_device <= 2 * page && sums[5] == 23);
  lists[6]->next->next = std::move(lists[5]);
  walk();
  REQUIRE(sums[5] == 0 && sums[6] == 25 && sums[7] == 20);
}

} // namespace

int main() {
  a_steady_loop_moves_nothing();
  an_edit_moves_about_its_row();
  results_follow_their_rows();
  pointers_are_read_again();
  lists_stay_too();
}
