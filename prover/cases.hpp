// Splits an access into cases. What the prover knows at one point is convex, so it loses conditions such as `i != k`
// and `x == 0 || x == last`, and blurs an address that is a choice. Taken one case at a time, those are exact. That
// costs more, so it is kept for the accesses that seem to collide.
#pragma once

#include "prover/races.hpp"

#include <map>

namespace ferry::prover {

class Cases {
public:
  /// The evaluator must have assumed nothing.
  Cases(const Question& question, Evaluator& evaluator);

  /// Returns footprints that together cover one of `Summary::accesses`, or nothing once the search has taken too long.
  const std::optional<std::vector<Footprint>>& of(std::uint32_t access);

private:
  /// Something on the way to an access. Expanding a condition, a loop or the access puts the choices in it before it.
  struct Turn {
    enum class Kind : std::uint8_t { condition, loop, access, choice };
    Kind kind;
    std::uint32_t item; ///< As in `abi::Step`. For a choice, the node of its condition.
    bool is_expanded = false;
  };

  [[nodiscard]] std::vector<Turn> way_to(std::uint32_t access) const;
  void add_choices(Turn turn, std::vector<Turn>& ahead) const;
  bool always_holds(NodeId condition);
  bool for_each_case(Turn turn, const std::function<bool(bool)>& use);
  std::size_t count_cases(Turn turn, std::size_t most);
  void follow(std::vector<Turn> ahead, std::size_t room, std::vector<Footprint>& found);

  const abi::Summary& summary_;
  Evaluator& evaluator_;
  std::vector<bool> varies_; ///< For each node: whether it depends on an index or a counter.
  std::map<std::uint32_t, std::optional<std::vector<Footprint>>> known_;
  int turns_left_ = 50'000;
};

} // namespace ferry::prover
