#include "prover/coverage.hpp"

namespace ferry::prover {
namespace {

/// Joins the patterns that repeat alike and touch, such as the fields of an element.
void join_neighbours(std::vector<Pattern>& patterns) {
  std::ranges::sort(patterns);
  std::vector<Pattern> joined;
  for (Pattern& next : patterns) {
    Pattern* last = joined.empty() ? nullptr : &joined.back();
    if (last != nullptr && last->axes == next.axes && next.start <= last->start + last->size)
      last->size = std::max(last->size, next.start + next.size - last->start);
    else
      joined.push_back(std::move(next));
  }
  patterns = std::move(joined);
}

/// An axis whose stride leaves no gap just makes the run longer.
bool absorb_axis(Pattern& pattern) {
  if (pattern.axes.empty() || pattern.axes.front().stride > pattern.size)
    return false;
  pattern.size += pattern.axes.front().stride * (pattern.axes.front().count - 1);
  pattern.axes.erase(pattern.axes.begin());
  return true;
}

} // namespace

void add_covered(std::vector<Pattern> patterns, Usage& usage) {
  for (Pattern& pattern : patterns)
    std::ranges::sort(pattern.axes);
  do
    join_neighbours(patterns);
  while (std::ranges::count_if(patterns, absorb_axis) > 0);
  for (const Pattern& pattern : patterns)
    if (pattern.axes.empty())
      usage.add_certain(Usage::Run::of(pattern.start, pattern.start + pattern.size));
}

} // namespace ferry::prover
