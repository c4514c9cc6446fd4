// DEFINE: %{stdpar} = %s -fplugin-arg-ferry-stdpar -Wno-error -Xclang -verify -Xclang -verify-ignore-unexpected=note
// RUN: %build %{stdpar} -o %t && %run %t
// RUN: %if libc++ && !stand-in %{ %build %{stdpar} -stdlib=libc++ %{this-device} -o %t.libcxx && %run %t.libcxx %}
#include <execution>

#include "check.hpp"

#include <list>
#include <numeric>
#include <ranges>

namespace {

using std::execution::par;
using std::execution::par_unseq;
constexpr int n = 3000;

bool is_offloaded(const auto& work) {
  const std::uint64_t before = ferry::stats().launches;
  work();
  return ferry::stats().launches > before;
}

void for_indices(const auto& body) {
  const auto all = std::views::iota(std::size_t{0}, std::size_t{n});
  std::for_each(par_unseq, all.begin(), all.end(), body);
}

void parallel_policies_go_to_the_device() {
  std::vector<int> x = counting<int>(n);
  REQUIRE(is_offloaded([&] { std::sort(par, x.begin(), x.end(), [](int a, int b) { return a % 10 < b % 10; }); }));
  REQUIRE(x.front() % 10 == 0 && x.back() % 10 == 9);
  REQUIRE(is_offloaded([&] { REQUIRE(std::reduce(par_unseq, x.begin(), x.end()) == n * (n - 1) / 2); }));
  std::vector<int> sums(n);
  const auto sum_before = [&](int i) { sums[i] = std::reduce(par, x.begin(), x.begin() + (i % 3)); };
  REQUIRE(is_offloaded([&] { for_indices(sum_before); }) && sums[5] == x[0] + x[1]);
  REQUIRE(!is_offloaded([&] { std::fill(std::execution::seq, x.begin(), x.end(), 1); }));
}

void only_certain_collisions_throw() {
  std::vector<int> x(n + 1);
  std::vector<int> to = counting<int>(n);
  std::ranges::reverse(to);
  REQUIRE(is_offloaded([&] { for_indices([&](int i) { x[to[i]] = i; }); }));
  REQUIRE(x[0] == n - 1);
  REQUIRE(is_offloaded([&] { for_indices([&](int i) { x[i * 7 * i % 2 == 0 ? i : (i + 2) % n] = 5; }); }));
  REQUIRE(std::ranges::count(x, 5) == n);

  const auto add_shifted = [&](int by) { for_indices([&](int i) { x[i] += x[i + by]; }); };
  add_shifted(at_run_time(0));
  require_error({"race"}, [&] { add_shifted(at_run_time(1)); });
  REQUIRE(std::ranges::count(x, 10) == n);
  to[7] = n + 1;
  require_error({"out of bounds"}, [&] { for_indices([&](int i) { x[to[i]] = i; }); });
}

void other_calls_run_on_the_host() {
  std::list<int> chain = {1, 2, 3};
  std::vector<std::string> words = {"b", "a"};
  std::vector<int> x = {3, 1, 2};
  std::vector<bool> bits(3);
  const auto calls = [&] {
    // expected-warning@+1 {{this call runs on the host: an iterator of type}}
    std::for_each(par, chain.begin(), chain.end(), [](int& value) { value *= 2; });
    // expected-warning@+1 {{this call runs on the host: an iterator of type}}
    chain.front() = std::reduce(par, chain.begin(), chain.end());
    // expected-warning@+1 {{this call runs on the host: the elements of a std::vector<bool> share words}}
    std::transform(par, x.begin(), x.end(), bits.begin(), [](int value) { return value > 1; });
    // expected-warning@+1 {{this call runs on the host: this algorithm would copy elements of type}}
    std::sort(par, words.begin(), words.end());
    // expected-warning@+1 {{this call runs on the host: Ferry does not offload 'std::replace'}}
    std::replace(par, x.begin(), x.end(), 1, 10);
    // expected-warning-re@+1 {{this call runs on the host: {{.*}}getenv}}
    std::for_each(par, x.begin(), x.end(), [](int& value) { value += std::getenv("PATH") != nullptr ? 1 : 0; });
  };
  REQUIRE(!is_offloaded(calls));
  REQUIRE(chain.front() == 12 && bits == std::vector{true, false, true} && words.front() == "a" &&
          x == std::vector{4, 11, 3});
}

} // namespace

int main() {
  parallel_policies_go_to_the_device();
  only_certain_collisions_throw();
  other_calls_run_on_the_host();
}
