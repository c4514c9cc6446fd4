#include "cuda_support.cuh"
#include "options_host.hpp"

__global__ void price(int n, const Option* options, double rate, double* prices) {
  if (const int i = this_index(); i < n)
    prices[i] = call_price(options[i], rate);
}

__global__ void sum(int n, const double* prices, double* total) {
  add_to(total, this_index() < n ? prices[this_index()] : 0);
}

int main() {
  const auto settings = read_settings("settings.txt");
  const int n = settings.at("count");
  const DeviceArray options(random_options(n));
  const auto began = std::chrono::steady_clock::now();
  const DeviceArray prices{std::vector<double>(n)}, total{std::vector<double>(1)};
  price<<<blocks_for(n), block>>>(n, options.data, settings.at("rate"), prices.data);
  sum<<<blocks_for(n), block>>>(n, prices.data, total.data);
  report(prices.to_vector(), total.to_vector()[0], began);
}
