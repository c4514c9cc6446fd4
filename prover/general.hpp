// Proves a kernel once, for a whole set of launches. Whether a launch is in that set is a short condition.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

class GeneralProof {
public:
  /// Looks for a wide set of launches that are all as safe as the question's, whose usage must have been filled in.
  /// The `earlier` points, latest first, show how its values change. It takes about as long as ten proofs.
  static std::optional<GeneralProof> derive(const Question& question, const Verdict& verdict,
                                            std::span<const Point> earlier);

  /// Returns the verdict, and fills in the question's usage, if the launch is in the set.
  [[nodiscard]] const Verdict* apply(const Question& question, std::span<const std::int64_t> point) const;

private:
  GeneralProof(LaunchSet launches, Verdict verdict, UsageRules usage)
      : launches_(std::move(launches)), verdict_(std::move(verdict)), usage_(std::move(usage)) {}

  LaunchSet launches_;
  Verdict verdict_;
  UsageRules usage_;
};

} // namespace ferry::prover
