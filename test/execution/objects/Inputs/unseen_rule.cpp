#include "rule.hpp"

struct UnseenRule final : Rule {
  [[nodiscard]] int apply(int x) const override { return x / 2; }
};

std::unique_ptr<Rule> make_unseen_rule() { return std::make_unique<UnseenRule>(); }

auto unseen_function() -> int (*)(int) {
  return [](int x) { return x / 3; };
}
