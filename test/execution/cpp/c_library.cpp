// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <cctype>
#include <cstring>
#include <limits>

namespace {

/// Requires a kernel to get what the host does for each input.
template <class Input> void compare(const std::vector<Input>& inputs, auto function, auto agree) {
  std::vector<decltype(function(inputs[0]))> got(inputs.size());
  ferry::offload(inputs.size(), [&](std::size_t i) { got[i] = function(inputs[i]); });
  for (std::size_t k = 0; k < inputs.size(); ++k)
    REQUIRE(std::ranges::equal(got[k], function(inputs[k]), agree));
}

auto within(double tolerance, double least) {
  return [=](double got, double wanted) {
    return got == wanted || (std::isnan(got) && std::isnan(wanted)) ||
           std::abs(got - wanted) <= tolerance * std::max(least, std::abs(wanted));
  };
}

void mathematics() {
  std::vector<double> x = {0,           1e-300, 1e-10, 1e-8, 1e-3, 1e4, 1e15, std::numeric_limits<double>::infinity(),
                           std::nan("")};
  for (int k = -20; k < 400; ++k)
    x.push_back(k * 0.173);
  compare(
      x, [](double v) { return std::array{j0(v), j1(v), y0(v), y1(v), jn(-3, v), jn(30, v), yn(-3, v), yn(9, v)}; },
      within(4e-15, 1));
  // Far below its order, J is tiny and has no zeros.
  compare(std::vector{1e-3, 0.5, 7.0, 30.0}, [](double v) { return std::array{jn(40, v)}; }, within(1e-13, 0));
  compare(
      x,
      [](double v) {
        const auto narrow = static_cast<float>(v);
        std::array<float, 4> all = {j1f(narrow), ynf(2, narrow)};
        sincosf(narrow, &all[2], &all[3]);
        return all;
      },
      within(1e-6, 1));
  compare(
      x,
      [](double v) {
        int sign = 0;
        std::array<double, 7> all = {lgamma_r(v, &sign), 1.0 * sign, exp10(v / 8), nextup(v), drem(v, 3)};
        sincos(v, &all[5], &all[6]);
        return all;
      },
      within(1e-14, 1));
}

void text() {
  std::vector<int> characters = counting<int>(256);
  characters.push_back(EOF);
  compare(
      characters,
      [](int c) {
        return std::array{
            std::isalnum(c), std::isalpha(c),  std::isblank(c), std::iscntrl(c), std::isdigit(c) != 0 ? 1 : 0,
            std::isgraph(c), std::islower(c),  std::isprint(c), std::ispunct(c), std::isspace(c),
            std::isupper(c), std::isxdigit(c), std::tolower(c), std::toupper(c), ffs(c)};
      },
      std::equal_to());

  using Word = std::array<char, 12>;
  compare(
      std::vector<Word>{{"banana"}, {""}, {"an apple"}},
      [](Word word) {
        const char* start = word.data();
        const auto place = [&](const char* found) {
          return found == nullptr ? 99 : static_cast<std::size_t>(found - start);
        };
        std::array<char, 24> twice{};
        std::strcat(std::strcpy(twice.data(), start), start);
        std::ranges::transform(twice, twice.begin(), ::toupper);
        return std::array{place(std::strchr(start, 'n')),
                          place(std::strrchr(start, 'a')),
                          place(std::strstr(start, "na")),
                          std::strspn(start, "ab"),
                          std::strcspn(start, "lp"),
                          strnlen(start, 7),
                          std::strcspn(twice.data(), "N") + std::strlen(twice.data())};
      },
      std::equal_to());
}

} // namespace

int main() {
  mathematics();
  text();
}
