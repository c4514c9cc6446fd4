#include "chains/chain.hpp"

#include <cstring>

namespace ferry::runtime {

bool Chain::suits(const KernelLaunch& request) {
  const Link* link = request.link;
  return link != nullptr && request.kernel.can_be_linked && request.domain.begin[0] >= 0 &&
         request.domain.end[0] <= INT32_MAX && request.domain.grid[0] == 0 &&
         (request.covers_singly() ||
          (link->variant.mapping == abi::Mapping::grid_cover && link->variant.indices_per_thread == 2));
}

bool Chain::starts_again(const KernelLaunch& request) {
  const LoadedKernel* last = &launches[launches.size() - 1].kernel;
  if (request.kernel.restarts_after == last)
    return true;
  if (&launches[0].kernel != &request.kernel || !std::ranges::equal(launches[0].block, request.block))
    return false;
  restarts_ = true;
  if (!has_restarted_) // Once is not yet a loop.
    return true;
  for (std::size_t k = 1; k < launches.size(); ++k)
    if (&launches[k - 1].kernel == last && &launches[k].kernel == &request.kernel)
      return true;
  request.kernel.restarts_after = last;
  return true;
}

bool Chain::has_room_for(const KernelLaunch& request, bool takes_two) {
  constexpr std::size_t most_parts = 24;
  constexpr std::size_t most_arrays = 128;
  // Every block repeats the calculation, which costs less than a launch only if they all run at once.
  constexpr std::uint64_t most_led_threads = 1 << 18;
  if (arrays.size() + request.link->arrays.size() > most_arrays ||
      lead.blocks().size_bytes() + launches.blocks().size_bytes() + request.block.size_bytes() > abi::max_direct_block)
    return false;
  if (launches.is_empty())
    return lead.is_empty() || request.geometry.blocks() * request.geometry.threads() <= most_led_threads;
  const KernelLaunch first = launches[0];
  // A reduction's blocks meet at its end, so it comes last, and on its own grid.
  const bool reduces = request.plan.partial_bytes != 0;
  return first.domain.begin[0] == request.domain.begin[0] && first.domain.end[0] == request.domain.end[0] &&
         first.geometry.block == request.geometry.block && launches[parts.size() - 1].plan.partial_bytes == 0 &&
         !(reduces && has_pairs_) && (takes_two != has_pairs_ || geometry_ == request.geometry) &&
         parts.size() < most_parts && !is_out_of_step_ && !starts_again(request);
}

std::optional<std::size_t> Chain::array_for(const Array& use) {
  std::size_t found = arrays.size();
  for (const Array& known : arrays) {
    if (!known.used.overlaps(use.used))
      continue;
    if (use.elements.stride != 0 && known.elements.stride == use.elements.stride && known.start == use.start &&
        found == arrays.size())
      found = &known - arrays.data();
    else if (known.is_written || use.is_written)
      return std::nullopt;
  }
  return found;
}

bool Chain::add(const KernelLaunch& request) {
  const bool takes_two = !request.covers_singly();
  if (!has_room_for(request, takes_two))
    return false;
  const Link& link = *request.link;
  const auto use_of = [&](std::size_t leaf) {
    const ArrayUse& use = link.arrays[leaf];
    Elements elements = link.plan.elements[leaf];
    if (elements.start + (elements.stride * request.domain.end[0]) > INT32_MAX)
      elements = {};
    return Array{.used = use.used,
                 .start = reinterpret_cast<std::uintptr_t>(use.origin) + elements.start,
                 .elements = elements,
                 .is_written = use.is_written,
                 .is_made_here = use.is_written};
  };

  // A new array is there at once, since the launch's later leaves may overlap it.
  const std::size_t first_leaf = array_numbers.size();
  const std::size_t old_arrays = arrays.size();
  for (std::size_t leaf = 0; leaf < link.arrays.size(); ++leaf) {
    const Array use = use_of(leaf);
    const std::optional<std::size_t> number = use.used.size() != 0 ? array_for(use) : no_array;
    // An array that grew could come to overlap another.
    if (!number || (*number < arrays.size() && !arrays[*number].used.contains(use.used))) {
      array_numbers.resize(first_leaf);
      arrays.resize(old_arrays);
      return false;
    }
    if (number == arrays.size())
      arrays.push_back(use);
    else if (*number != no_array)
      arrays[*number].is_written |= use.is_written; // If the launch is turned away, that is only too cautious.
    array_numbers.push_back(static_cast<std::uint8_t>(*number));
  }
  for (std::size_t leaf = 0; leaf < link.arrays.size(); ++leaf)
    if (const std::size_t number = array_numbers[first_leaf + leaf]; number != no_array) {
      Array& array = arrays[number];
      const Elements& own = link.plan.elements[leaf];
      array.elements.size = own.offset == array.elements.offset && own.size == array.elements.size ? own.size : 0;
      array.is_freed = false;
      ++array.uses;
    }

  if (launches.is_empty() || (takes_two && !has_pairs_))
    geometry_ = request.geometry;
  has_pairs_ |= takes_two;
  launches.add(request);
  parts.push_back({.plan = &link.plan, .first_leaf = first_leaf, .takes_two = takes_two});
  return true;
}

void Chain::note_freed(HostRange memory) {
  for (Array& array : arrays)
    if (memory.contains(array.used)) {
      array.is_freed = true;
      is_out_of_step_ |= !array.is_made_here;
    }
}

void Chain::clear() {
  lead.clear();
  launches.clear();
  parts.clear();
  arrays.clear();
  array_numbers.clear();
  has_pairs_ = is_out_of_step_ = false;
  has_restarted_ = std::exchange(restarts_, false);
}

std::chrono::nanoseconds Chain::saving() const {
  constexpr std::uint64_t for_each_launch = 1500;
  constexpr std::uint64_t bytes_in_a_nanosecond = 3000;
  std::uint64_t bytes = 0;
  for (const Array& array : arrays)
    bytes += array.elements.size != 0 ? array.used.size() * (array.uses - (array.is_freed ? 0 : 1)) : 0;
  return std::chrono::nanoseconds(((lead.size() + parts.size() - 1) * for_each_launch) +
                                  (bytes / bytes_in_a_nanosecond));
}

Calculation Chain::calculation() {
  Calculation terms;
  std::memcpy(static_cast<void*>(terms.data()), lead.blocks().data(), sizeof terms);
  return terms;
}

std::string Chain::names() {
  std::string all = lead.is_empty() ? "" : "arithmetic on sums";
  for (std::size_t k = 0; k < launches.size(); ++k)
    all += (all.empty() ? "" : " + ") + launches[k].plan.name;
  return all;
}

void Chain::describe(std::vector<std::uint64_t>& key) {
  key.assign({lead.size(), parts.size(), arrays.size()});
  for (std::size_t k = 0; k < parts.size(); ++k)
    key.push_back(reinterpret_cast<std::uintptr_t>(&launches[k].kernel) + (parts[k].takes_two ? 1 : 0));
  for (const Array& array : arrays)
    key.push_back((4 * array.elements.size) + (array.is_written ? 2 : 0) + (array.is_freed ? 1 : 0));
  // The first word of a term has all of it but its bits.
  for (std::size_t word = 0; word < lead.blocks().size(); word += 2)
    key.push_back(lead.blocks()[word]);
  const std::size_t words = key.size();
  key.resize(words + ((array_numbers.size() + 7) / 8));
  std::ranges::copy(array_numbers, reinterpret_cast<std::uint8_t*>(key.data() + words));
}

} // namespace ferry::runtime
