// A decoder in the style of Llama, in plain loops. `Loop::run(shape, body)` runs each loop, on the host or on a device.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace transformer {

struct Sizes {
  int width, hidden, heads, layers, vocabulary, context;
};

/// Row r has the weights of output r.
using Weights = std::vector<__bf16>;

struct Layer {
  Weights qkv, mix, gate, up, down;
};

struct Model {
  /// The weights are random, and keep the activations near 1.
  Model(Sizes chosen, std::uint64_t seed) : sizes(chosen) {
    const auto random = [&](int rows, int columns, float spread) {
      Weights weights(static_cast<std::size_t>(rows) * columns);
      for (__bf16& weight : weights) {
        seed = (seed * 6364136223846793005U) + 1442695040888963407U;
        weight = static_cast<__bf16>(spread * ((static_cast<float>(seed >> 40) / (1 << 23)) - 1));
      }
      return weights;
    };
    const auto dense = [&](int rows, int columns) {
      return random(rows, columns, std::sqrt(3.0F / static_cast<float>(columns)));
    };
    const int width = sizes.width;
    embedding = random(sizes.vocabulary, width, 1);
    for (int layer = 0; layer < sizes.layers; ++layer)
      layers.push_back({dense(3 * width, width), dense(width, width), dense(sizes.hidden, width),
                        dense(sizes.hidden, width), dense(width, sizes.hidden)});
    output = dense(sizes.vocabulary, width);
  }

  Sizes sizes;
  Weights embedding, output;
  std::vector<Layer> layers;
};

inline float dot(const Weights& weights, int row, const std::vector<float>& x, int length) {
  float sum = 0;
  for (int k = 0; k < length; ++k)
    sum += static_cast<float>(weights[(row * length) + k]) * x[k];
  return sum;
}

template <class Loop> class Decoder {
public:
  explicit Decoder(const Model& model)
      : model_(model), sizes_(model.sizes), x_(sizes_.width), normal_(x_), mixed_(x_), query_(x_), qkv_(3 * x_.size()),
        hidden_(sizes_.hidden), scores_(static_cast<std::size_t>(sizes_.heads) * sizes_.context),
        logits_(sizes_.vocabulary),
        caches_(sizes_.layers, {Weights(sizes_.context * x_.size()), Weights(sizes_.context * x_.size())}) {}

  /// Takes the token at a position, after those before it, and returns the likeliest next one.
  int next(int token, int position) {
    const int width = sizes_.width;
    const int hidden = sizes_.hidden;
    Loop::run(width, [&](int i) { x_[i] = static_cast<float>(model_.embedding[(token * width) + i]); });
    for (int number = 0; number < sizes_.layers; ++number) {
      const Layer& layer = model_.layers[number];
      normalise();
      Loop::run(3 * width, [&](int i) { qkv_[i] = dot(layer.qkv, i, normal_, width); });
      attend(caches_[number], position);
      Loop::run(width, [&](int i) { x_[i] += dot(layer.mix, i, mixed_, width); });
      normalise();
      Loop::run(hidden, [&](int i) {
        const float gate = dot(layer.gate, i, normal_, width);
        hidden_[i] = gate / (1 + std::exp(-gate)) * dot(layer.up, i, normal_, width);
      });
      Loop::run(width, [&](int i) { x_[i] += dot(layer.down, i, hidden_, hidden); });
    }
    normalise();
    Loop::run(sizes_.vocabulary, [&](int i) { logits_[i] = dot(model_.output, i, normal_, width); });
    float best = -INFINITY;
    int chosen = 0;
    Loop::run(sizes_.vocabulary, [&](int i) {
      if (logits_[i] > best)
        best = logits_[i], chosen = i;
    });
    return chosen;
  }

  [[nodiscard]] const std::vector<float>& logits() const { return logits_; }

private:
  struct Cache {
    Weights keys, values;
  };

  void normalise() {
    const int width = sizes_.width;
    float squares = 0;
    Loop::run(width, [&](int i) { squares += x_[i] * x_[i]; });
    Loop::run(width, [&](int i) { normal_[i] = x_[i] / std::sqrt((squares / static_cast<float>(width)) + 1e-5F); });
  }

  void attend(Cache& cache, int position) {
    const int width = sizes_.width;
    const int each = width / sizes_.heads;
    const int context = sizes_.context;
    Loop::run(width / 2, [&](int pair) { // Turns each pair of the query and the key by the position.
      const int i = 2 * pair;
      const float angle =
          static_cast<float>(position) * std::exp(-9.21F * static_cast<float>(i % each) / static_cast<float>(each));
      const float cosine = std::cos(angle);
      const float sine = std::sin(angle);
      const int at = (position * width) + i;
      query_[i] = (qkv_[i] * cosine) - (qkv_[i + 1] * sine);
      query_[i + 1] = (qkv_[i] * sine) + (qkv_[i + 1] * cosine);
      cache.keys[at] = static_cast<__bf16>((qkv_[width + i] * cosine) - (qkv_[width + i + 1] * sine));
      cache.keys[at + 1] = static_cast<__bf16>((qkv_[width + i] * sine) + (qkv_[width + i + 1] * cosine));
      cache.values[at] = static_cast<__bf16>(qkv_[(2 * width) + i]);
      cache.values[at + 1] = static_cast<__bf16>(qkv_[(2 * width) + i + 1]);
    });
    Loop::run(ferry::Shape{sizes_.heads, position + 1}, [&](int head, int t) {
      float sum = 0;
      for (int i = 0; i < each; ++i)
        sum += query_[(head * each) + i] * static_cast<float>(cache.keys[(t * width) + (head * each) + i]);
      scores_[(head * context) + t] = sum / std::sqrt(static_cast<float>(each));
    });
    Loop::run(sizes_.heads, [&](int head) {
      float* const row = &scores_[static_cast<std::size_t>(head) * context];
      float top = -INFINITY;
      for (int t = 0; t <= position; ++t)
        top = std::max(top, row[t]);
      float total = 0;
      for (int t = 0; t <= position; ++t)
        total += std::exp(row[t] - top);
      for (int t = 0; t <= position; ++t)
        row[t] = std::exp(row[t] - top) / total;
    });
    Loop::run(width, [&](int i) {
      float sum = 0;
      for (int t = 0; t <= position; ++t)
        sum += scores_[(i / each * context) + t] * static_cast<float>(cache.values[(t * width) + i]);
      mixed_[i] = sum;
    });
  }

  const Model& model_;
  Sizes sizes_;
  std::vector<float> x_, normal_, mixed_, query_, qkv_, hidden_, scores_, logits_;
  std::vector<Cache> caches_;
};

struct OnDevice {
  static void run(auto shape, const auto& body) { ferry::offload(shape, body); }
};

struct OnHost {
  static void run(int count, const auto& body) {
    for (int i = 0; i < count; ++i)
      body(i);
  }
  static void run(ferry::Shape<2> shape, const auto& body) {
    run(static_cast<int>(shape[0].end),
        [&](int i) { run(static_cast<int>(shape[1].end), [&](int j) { body(i, j); }); });
  }
};

} // namespace transformer
