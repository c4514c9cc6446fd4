#include "rule.hpp"

int SharedRule::apply(int x) const { return factor * x; }

std::unique_ptr<Rule> make_shared_rule() { return std::make_unique<SharedRule>(); }
