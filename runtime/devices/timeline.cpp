#include "devices/timeline.hpp"

#include "core/own_stack.hpp"

#include <cassert>

namespace ferry::runtime {

void Timeline::record_wait(Clock::time_point start) {
  assert(is_on() && "only a profile has kernels to record");
  profile_->record(
      {.kind = Profile::Kind::wait, .device = device_, .name = device_name_, .start = start, .end = Clock::now()});
  const std::vector<const BoundKernel*> kernels = std::exchange(unrecorded_, {});
  std::vector<Clock::time_point> marks;
  on_own_stack([&] { marks = backend_.take_marks(); });
  if (marks.size() != 2 * kernels.size())
    return; // A launch has failed, so the marks cannot be paired with the kernels.
  for (std::size_t k = 0; k < kernels.size(); ++k)
    profile_->record({.kind = Profile::Kind::kernel,
                      .device = device_,
                      .name = kernels[k]->plan->name,
                      .place = location(*kernels[k]->site),
                      .start = marks[2 * k],
                      .end = marks[(2 * k) + 1]});
}

void Timeline::record_copy(Direction direction, std::size_t bytes, Label label, Clock::time_point start) const {
  if (is_on())
    profile_->record({.kind = direction == Direction::to_device ? Profile::Kind::to_device : Profile::Kind::to_host,
                      .device = device_,
                      .name = label.spell(),
                      .place = location(*label.site),
                      .start = start,
                      .end = Clock::now(),
                      .bytes = bytes});
}

} // namespace ferry::runtime
