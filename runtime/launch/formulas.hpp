// Evaluates the formulas of a variant's schedule with one launch's values.
#pragma once

#include <ferry/abi/schedule.hpp>

#include <array>
#include <memory_resource>
#include <span>

namespace ferry::runtime {

class Formulas {
public:
  /// `block` is the launch's argument block.
  Formulas(const abi::Schedule& schedule, std::span<const std::uint64_t> block);

  /// A formula that the schedule lacks has the value 1.
  std::uint64_t operator[](std::uint32_t formula) const { return formula == abi::none ? 1 : values_[formula]; }

private:
  std::array<std::byte, 2048> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(), std::pmr::new_delete_resource()};
  std::pmr::vector<std::uint64_t> values_{&memory_};
};

} // namespace ferry::runtime
