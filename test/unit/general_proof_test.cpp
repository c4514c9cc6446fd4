// The short condition of a general proof, against the full prover and against an execution of random summaries.

#include "prover/facts.hpp"
#include "prover/general.hpp"
#include "random_kernel.hpp"

#include <gtest/gtest.h>

namespace ferry::prover {
namespace {

/// The launches of one random kernel, whose inputs and shape change with two numbers.
class Series {
public:
  explicit Series(unsigned seed) : kernel(seed, 2), facts_(kernel.summary), first_(kernel.domain) {
    for (std::int64_t& step : steps_)
      step = kernel.among({0, 0, 0, 1, 1, -1, 2});
  }

  /// Returns nothing if the launch is empty.
  std::optional<Question> at(std::int64_t step, std::int64_t layer) {
    kernel.inputs = {5 + (steps_[0] * step), (steps_[1] * step) + (steps_[2] * layer)};
    kernel.domain.begin[0] = first_.begin[0] + (steps_[3] * step);
    kernel.domain.end[0] = first_.end[0] + 4 + (steps_[4] * step);
    values_.resize(facts_.size());
    if (kernel.domain.begin[0] >= kernel.domain.end[0] || !facts_.compute(kernel.inputs, values_))
      return std::nullopt;
    const Question question{facts_.rest(), kernel.domain, 2, values_, {}, {&usage, 1}};
    point.resize(question.point_size());
    question.write_point(point);
    return question;
  }

  RandomKernel kernel;
  Usage usage;
  Point point;

private:
  Facts facts_;
  abi::Domain first_;
  std::array<std::int64_t, 5> steps_{};
  std::vector<std::int64_t> values_;
};

std::optional<GeneralProof> generalise(Series& series) {
  std::vector<Point> earlier;
  for (const auto [step, layer] : {std::pair(1, 0), std::pair(0, 1), std::pair(0, 0)})
    if (series.at(step, layer))
      earlier.push_back(series.point);
  const std::optional<Question> latest = series.at(2, 0);
  return latest ? GeneralProof::derive(*latest, verdict_of(prove(*latest), latest->summary), earlier) : std::nullopt;
}

TEST(GeneralProof, ClearsOnlyWhatIsSafe) {
  int cleared = 0;
  int turned_away = 0;
  int beyond_full_prover = 0;
  int overwritten = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    Series series(seed);
    const std::optional<GeneralProof> general = generalise(series);
    for (int trial = 0; general && trial < 8; ++trial) {
      const std::optional<Question> question =
          series.at(series.kernel.among({-9, -2, 3, 4, 6, 13, 30}), series.kernel.among({0, 0, 1, 5, -70, 300}));
      const Verdict* verdict = question ? general->apply(*question, series.point) : nullptr;
      turned_away += question && verdict == nullptr ? 1 : 0;
      if (!question || verdict == nullptr)
        continue;
      const Execution truth(series.kernel);
      ASSERT_TRUE(is_safe(truth) && (verdict->may_fault || !truth.has_failed)) << seed;
      ASSERT_TRUE(truth.has_failed || describes(series.usage, truth)) << seed;
      ++cleared;
      overwritten += series.usage.certain.size() > 2 ? 1 : 0;

      const Verdict full = verdict_of(prove(*question), question->summary);
      ASSERT_TRUE(verdict->may_fault || !full.fault) << seed;
      beyond_full_prover += !full.collisions.empty() || (full.may_fault && !verdict->may_fault) ? 1 : 0;
    }
  }
  EXPECT_GT(cleared, 300);
  EXPECT_GT(turned_away, 50);
  EXPECT_GT(overwritten, 3);
  EXPECT_EQ(beyond_full_prover, 0);
}

TEST(LaunchSet, GivesIndependentValuesADirectionEach) {
  LaunchSet launches(Point{7, 107, 64});
  launches.aim_at(Point{6, 106, 64});
  launches.aim_at(Point{99, 99, 64});
  launches.untangle();
  ASSERT_EQ(launches.directions.size(), 2U);
  EXPECT_EQ(launches.directions[0].step[1], 0);
  EXPECT_EQ(launches.directions[1].step[0], 0);
  EXPECT_TRUE(launches.locate(Point{1, 500, 64}));
  EXPECT_FALSE(launches.locate(Point{7, 107, 65}));
}

} // namespace
} // namespace ferry::prover
