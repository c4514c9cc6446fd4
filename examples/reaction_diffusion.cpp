// Two chemicals react and spread (the Gray-Scott model). The rate at which one decays grows from left to right, and
// takes the pattern from holes through stripes to spots.
//
// usage: reaction_diffusion [PICTURE.png [STEPS]]
#include "png.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

class Dish {
public:
  static constexpr int rows = 240;
  static constexpr int cols = 800;

  Dish() {
    std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed): the picture should repeat.
    for (int drop = 0; drop < 150; ++drop) {
      const int top = 1 + (random() % (rows - 8));
      const int left = 1 + (random() % (cols - 8));
      for (int row = top; row < top + 6; ++row)
        std::fill_n(&now_[(row * cols) + left], 6, Cell{.food = 0.5F, .catalyst = 0.25F});
    }
  }

  void run(int steps) {
    // The arrays stay on the device until these handles are destroyed.
    const auto staged = ferry::preload_mut(now_);
    const auto spare = ferry::preload_mut(next_);
    for (int step = 0; step < steps; ++step) {
      ferry::offload(ferry::Shape{rows, cols},
                     [this](int row, int col) { next_[(row * cols) + col] = react(row, col); });
      std::swap(now_, next_);
    }
  }

  [[nodiscard]] std::vector<std::uint8_t> shades() const {
    std::vector<std::uint8_t> pixels(now_.size());
    ferry::offload(pixels.size(), [&](int i) { pixels[i] = std::clamp(now_[i].catalyst * 620, 0.0F, 255.0F); });
    return pixels;
  }

private:
  struct Cell {
    float food = 1, catalyst = 0;
  };

  /// Returns the nearest cell for a position outside the dish, so that no chemical flows across the rim.
  [[nodiscard]] const Cell& at(int row, int col) const {
    return now_[(std::clamp(row, 0, rows - 1) * cols) + std::clamp(col, 0, cols - 1)];
  }

  [[nodiscard]] Cell react(int row, int col) const {
    const float feed = 0.036F;
    const float decay = std::lerp(0.0575F, 0.0655F, static_cast<float>(col) / cols);
    const auto laplacian = [&](float Cell::* chemical) {
      return at(row - 1, col).*chemical + at(row, col - 1).*chemical + at(row, col + 1).*chemical +
             at(row + 1, col).*chemical - (4 * at(row, col).*chemical);
    };
    const auto [food, catalyst] = at(row, col);
    const float eaten = food * catalyst * catalyst;
    return {.food = food + (0.2F * laplacian(&Cell::food)) - eaten + (feed * (1 - food)),
            .catalyst = catalyst + (0.1F * laplacian(&Cell::catalyst)) + eaten - ((feed + decay) * catalyst)};
  }

  std::vector<Cell> now_ = std::vector<Cell>(std::size_t{rows} * cols);
  std::vector<Cell> next_ = now_;
};

/// Returns colours that run from deep blue through teal to sand.
png::Palette sea_colours() {
  png::Palette palette{};
  for (int shade = 0; shade < 256; ++shade) {
    const double t = shade / 255.0;
    palette[shade] = {static_cast<std::uint8_t>(10 + (245 * t * t * t)), static_cast<std::uint8_t>(24 + (216 * t)),
                      static_cast<std::uint8_t>(56 + (140 * std::sqrt(t)))};
  }
  return palette;
}

int main(int count, char** arguments) try {
  const std::string path = count > 1 ? arguments[1] : "reaction_diffusion.png";
  Dish dish;
  dish.run(count > 2 ? std::stoi(arguments[2]) : 8000);
  png::write(path, dish.shades(), Dish::cols, sea_colours());
  std::printf("wrote %s, computed on %s\n", path.c_str(), ferry::Device::current().name().c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
