#include "inference/section.hpp"

#include "../examples/attention.hpp"
#include "../examples/transformer.hpp"

#include <random>

namespace inference {
namespace {

using Numbers = ferry::Buffer<__bf16>;
constexpr int repetitions = 20;

/// Normally distributed, since a GPU multiplies plainer numbers at a higher clock.
Numbers random_numbers(std::size_t count) {
  static std::minstd_rand engine; // NOLINT(cert-msc*,bugprone-random-generator-seed): each run has the same numbers.
  std::vector<__bf16> values(1'000'003);
  std::ranges::generate(
      values, [normal = std::normal_distribution<float>()]() mutable { return static_cast<__bf16>(normal(engine)); });
  const std::size_t period = values.size();
  values.resize(count);
  for (std::size_t k = period; k < count; ++k)
    values[k] = values[k - period];
  return Numbers(values);
}

Contestant repeating(std::function<void()> launch) {
  return {"ferry", [launch = std::move(launch)] {
            return microseconds_for([&] {
                     for (int k = 0; k < repetitions; ++k)
                       launch();
                     ferry::wait();
                   }) /
                   repetitions;
          }};
}

/// A layer has its weights transposed, and adds a bias and applies GELU. cuBLAS is spared those two.
template <bool IsLayer> std::vector<Measurement> time_product(int n) {
  const auto cells = static_cast<std::size_t>(n) * n;
  const Numbers a = random_numbers(cells);
  const Numbers b = random_numbers(cells);
  const ferry::Buffer<float> bias(std::vector<float>(n, 1));
  ferry::Buffer<float> c(cells);
  const auto gelu = [](float x) { return x / 2 * (1 + std::tanh(0.7978846F * (x + (0.044715F * x * x * x)))); };
  const auto multiply = [&] {
    ferry::offload(ferry::Shape{n, n}, [&](int i, int j) {
      float sum = 0;
      for (int k = 0; k < n; ++k)
        sum += static_cast<float>(a[(i * n) + k]) * static_cast<float>(b[IsLayer ? (j * n) + k : (k * n) + j]);
      c[(i * n) + j] = IsLayer ? gelu(sum + bias[j]) : sum;
    });
  };
  std::vector<Contestant> contestants;
#ifdef FERRY_BENCH_EXPERTS
  multiply();
  const std::vector<float> own = c.to_vector();
  const auto with_cublas = [&](int times) { multiply_with_cublas(n, IsLayer, a.data(), b.data(), c.data(), times); };
  with_cublas(1);
  if (!std::ranges::equal(own, c.to_vector(),
                          [&](float x, float y) { return std::abs(x - (IsLayer ? gelu(y + 1) : y)) < 0.02F; }))
    throw std::runtime_error("the results of inference/product differ");
  contestants.push_back({"cuBLAS", [&] { return microseconds_for([&] { with_cublas(repetitions); }) / repetitions; }});
#endif
  contestants.push_back(repeating(multiply));
  return medians_in_turns(contestants, 7);
}

template <std::size_t Width>
std::vector<Measurement> time_attention(std::size_t heads, std::size_t length, bool is_causal) {
  const std::size_t count = heads * length * Width;
  const std::array inputs = {random_numbers(count), random_numbers(count), random_numbers(count)};
  Numbers out(count);
  const auto attend = [&] {
    ferry::offload<attention::attend<Width>>(attention::Team::covering(heads, length), length, is_causal, inputs[0],
                                             inputs[1], inputs[2], out);
  };
  return medians_in_turns({repeating(attend)}, 7);
}

/// The first pass through the positions moves the weights, and does not count.
std::vector<Measurement> time_token() {
  constexpr int context = 256;
  const transformer::Model model(
      {.width = 2048, .hidden = 5632, .heads = 16, .layers = 16, .vocabulary = 32000, .context = context}, 1);
  transformer::Decoder<transformer::OnDevice> decoder(model);
  std::array<double, 4> times{};
  for (double& time : times)
    time = microseconds_for([&] {
      for (int position = 0, token = 1; position < context; ++position)
        token = decoder.next(token, position);
    });
  std::sort(times.begin() + 1, times.end());
  return {{"ferry", times[2] / context}};
}

} // namespace

void time_all(const Report& report) {
  if (!ferry::Device::current().is_gpu())
    return;
  const auto row = [&](const char* name, const std::string& size, const auto& time) {
    if (report.wants(name, size))
      report.print(name, size, time());
  };
  for (const int side : {1024, 4096}) {
    row("inference/product", std::to_string(side), [&] { return time_product<false>(side); });
    row("inference/layer", std::to_string(side), [&] { return time_product<true>(side); });
  }
  row("inference/attention", "16x2048x128", [] { return time_attention<128>(16, 2048, false); });
  row("inference/attention", "64x1024x64", [] { return time_attention<64>(64, 1024, false); });
  row("inference/causal_attention", "32x4096x128", [] { return time_attention<128>(32, 4096, true); });
  row("inference/token", "2048x16", time_token);
}

} // namespace inference
