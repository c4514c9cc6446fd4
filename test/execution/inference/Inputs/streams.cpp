// Ferry's work on a CUDA stream of the program's, and in graphs that are captured from it.
#include "check.hpp"

#include <atomic>
#include <thread>

// From the CUDA runtime, whose headers need not be installed to lint this file.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cudaMalloc(int** memory, std::size_t bytes);
int cudaMemsetAsync(void* memory, int value, std::size_t bytes, void* stream);
int cudaMemcpy(void* to, const void* from, std::size_t bytes, int direction);
int cudaStreamCreateWithFlags(void** stream, unsigned flags);
int cudaStreamSynchronize(void* stream);
int cudaLaunchHostFunc(void* stream, void (*function)(void*), void* argument);
int cudaStreamBeginCapture(void* stream, int mode);
int cudaStreamEndCapture(void* stream, void** graph);
int cudaGraphInstantiate(void** executable, void* graph, unsigned long long flags);
int cudaGraphLaunch(void* executable, void* stream);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int n = 1 << 20;
constexpr int inferred = 4; // The direction of a copy.

/// A stream with arrays of its own.
struct Lane {
  Lane() {
    REQUIRE(cudaStreamCreateWithFlags(&stream, 1) == 0);
    for (int** array : {&x, &y, &places, &total})
      REQUIRE(cudaMalloc(array, n * sizeof(int)) == 0);
    set(places, counting<int>(n));
  }

  static void set(int* to, const std::vector<int>& values) {
    REQUIRE(cudaMemcpy(to, values.data(), values.size() * sizeof(int), inferred) == 0 &&
            cudaStreamSynchronize(nullptr) == 0);
  }
  int at(const int* element) const {
    int value = 0;
    REQUIRE(cudaStreamSynchronize(stream) == 0 && cudaMemcpy(&value, element, sizeof value, inferred) == 0);
    return value;
  }

  /// Keeps the stream busy until `is_open`.
  void block() const {
    is_open = false;
    const auto wait = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
    REQUIRE(cudaLaunchHostFunc(stream, wait, &is_open) == 0);
  }
  static void open() {
    is_open = true;
    is_open.notify_all();
  }

  [[nodiscard]] void* capture(const auto& work) const {
    void* graph = nullptr;
    void* executable = nullptr;
    REQUIRE(cudaStreamBeginCapture(stream, 0) == 0);
    work();
    REQUIRE(cudaStreamEndCapture(stream, &graph) == 0 && cudaGraphInstantiate(&executable, graph, 0) == 0);
    return executable;
  }

  /// A fill, a scatter that is inspected, a reduction, and a kernel that reads one number of the device's.
  void step() const {
    const ferry::StreamScope scope(stream);
    REQUIRE(cudaMemsetAsync(x, 0, n * sizeof(int), stream) == 0 && cudaMemsetAsync(total, 0, sizeof(int), stream) == 0);
    const std::array lent = {ferry::lend(x, n), ferry::lend(y, n), ferry::lend(places, n), ferry::lend(total, 1)};
    ferry::offload(n, [*this](int i) { x[i] += i % 3; });
    ferry::offload(n, [*this](int i) { y[places[i]] = x[i]; });
    ferry::offload(n, [*this](int i) { *total += y[i]; });
    ferry::offload(n, [*this](int i) { x[i] = *total + i; });
  }
  [[nodiscard]] bool has_stepped() const { return at(x + 7) == n - 1 + 7; }

  void* stream = nullptr;
  int *x = nullptr, *y = nullptr, *places = nullptr, *total = nullptr;
  static inline std::atomic<bool> is_open;
};

/// If any of this waited for the blocked stream, the test would never end.
void nothing_waits(Lane& one, Lane& other) {
  one.step();
  REQUIRE(one.has_stepped());
  other.block();
  other.step();
  one.step();
  REQUIRE(one.has_stepped());
  Lane::open();
  REQUIRE(other.has_stepped());

  std::vector<std::jthread> threads;
  for (const Lane* lane : {&one, &other})
    threads.emplace_back([lane] {
      for (int round = 0; round < 200; ++round) {
        lane->step();
        REQUIRE(round % 20 != 0 || lane->has_stepped());
      }
    });
}

void graphs_check_their_lists_each_time(Lane& lane) {
  void* const graph = lane.capture([&] { lane.step(); });
  REQUIRE(cudaGraphLaunch(graph, lane.stream) == 0 && lane.has_stepped());
  Lane::set(lane.places, {5});
  Lane::set(lane.y, {-1, -1});
  REQUIRE(cudaGraphLaunch(graph, lane.stream) == 0 && lane.at(lane.y + 1) == -1);
  require_error({"has a race with this data: index 0 writes", "index 5 uses"}, [] { ferry::wait(); });
  Lane::set(lane.places, {n});
  REQUIRE(cudaGraphLaunch(graph, lane.stream) == 0 && cudaStreamSynchronize(lane.stream) == 0);
  require_error({"failed at index 0", "out of bounds"}, [&] { lane.step(); });
  Lane::set(lane.places, {0});
  REQUIRE(cudaGraphLaunch(graph, lane.stream) == 0 && lane.has_stepped());
  ferry::wait();
}

/// Host arrays, a `Buffer` and an algorithm's scratch memory.
void other_data_keeps_the_order(Lane& lane) {
  std::vector<int> host(n);
  ferry::Buffer<int> weights(counting<int>(n));
  const auto add_up = [&] {
    const ferry::StreamScope scope(lane.stream);
    const auto x = ferry::lend(lane.x, n);
    const auto y = ferry::lend(lane.y, n);
    ferry::offload(n, [&](int i, std::span<int> own) { own[i] = weights[i] % 2; }, x);
    ferry::inclusive_scan(x, y);
  };
  add_up();
  REQUIRE(lane.at(lane.y + n - 1) == n / 2);
  void* const graph = lane.capture([&] {
    add_up();
    const ferry::StreamScope scope(lane.stream);
    require_error({"'host' is the host's", "cannot be captured"},
                  [&] { ferry::offload(n, [&](int i) { host[i] = i; }); });
    require_error({"cannot be captured"}, [&] { static_cast<void>(weights.to_vector()); });
    require_error({"cannot be captured"}, [] { ferry::wait(); });
    const std::array lent = {ferry::lend(lane.x, n), ferry::lend(lane.total, 1)};
    const int& total = *lane.total;
    require_error({"reads 'total' as a value", "cannot be captured"},
                  [&] { ferry::offload(n, [&](int i) { lane.x[i] = total; }); });
  });
  weights.copy_from(std::vector<int>(n, 1));
  ferry::wait();
  for (int round = 0; round < 2; ++round)
    REQUIRE(cudaGraphLaunch(graph, lane.stream) == 0 && lane.at(lane.y + n - 1) == n);

  auto outliving = ferry::lend(lane.x, n);
  lane.block();
  const std::jthread opener([] { std::this_thread::sleep_for(std::chrono::milliseconds(50)), Lane::open(); });
  {
    const ferry::StreamScope scope(lane.stream);
    REQUIRE(cudaMemsetAsync(lane.x, 0xff, n * sizeof(int), lane.stream) == 0);
  }
  ferry::offload(n, [&](int i, std::span<const int> own) { host[i] = own[i]; }, outliving);
  REQUIRE(all_equal(host, -1));
}

} // namespace

int main() {
  Lane one;
  Lane other;
  if (!launches_block())
    nothing_waits(one, other);
  graphs_check_their_lists_each_time(one);
  other_data_keeps_the_order(one);
}
