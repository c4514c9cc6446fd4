// A base class, and what two other files derive from it. Only shared_rule.cpp is named by `source=`.
#pragma once

#include <memory>

struct Rule {
  virtual ~Rule() = default;
  [[nodiscard]] virtual int apply(int x) const = 0;
};

struct SharedRule final : Rule {
  [[nodiscard]] int apply(int x) const override;
  int factor = 7;
};

std::unique_ptr<Rule> make_shared_rule();
std::unique_ptr<Rule> make_unseen_rule();
auto unseen_function() -> int (*)(int);
