#include "chains/ptx_accesses.hpp"

#include <bit>
#include <charconv>

namespace ferry::runtime {
namespace {

/// What a register's value may be computed from. The low bits are for the addresses of leaves.
using Origins = std::uint64_t;
constexpr unsigned traced_leaves = 60;
constexpr Origins from_leaves = (Origins{1} << traced_leaves) - 1;
constexpr Origins from_block = Origins{1} << 60;
constexpr Origins from_grid = Origins{1} << 61; ///< The size of the grid, which only a second index depends on.
constexpr Origins from_either_index = Origins{1} << 62;

/// Returns the bytes that each register of a load or a store has.
std::uint64_t width_of(std::string_view opcode) {
  unsigned bits = 0;
  std::from_chars(opcode.begin() + opcode.rfind('.') + 2, opcode.end(), bits);
  return bits / 8;
}

class Tracer {
public:
  Tracer(std::span<const PtxLine> lines, std::string_view block, const LinkPlan& plan)
      : lines_(lines), block_(block), plan_(plan), origins_{{"%nctaid.x", from_grid}} {
    if (plan.elements.size() > traced_leaves)
      lost = from_leaves;
    else
      settle();
    // Only now is it known which definitions lack the grid's size.
    marks_choices_ = true;
    if (lost != from_leaves)
      settle();
  }

  [[nodiscard]] Origins of(std::string_view name) const {
    const auto found = origins_.find(name);
    return found != origins_.end() ? found->second : 0;
  }

  Origins lost = 0; ///< The leaves whose addresses go where they cannot be followed.

private:
  void settle() {
    do {
      has_changed_ = false;
      for (const PtxLine& line : lines_)
        follow(line);
    } while (has_changed_);
  }

  void define(std::string_view name, Origins origins) {
    Origins& known = origins_[name];
    if (marks_choices_ && (known & ~origins & from_grid) != 0)
      origins |= from_either_index;
    has_changed_ |= (origins & ~known) != 0;
    known |= origins;
  }

  void load_arguments(const PtxLine& line) {
    std::uint64_t position = 0;
    if (!line.offset.empty())
      std::from_chars(line.offset.begin() + 1, line.offset.end(), position);
    const std::uint64_t width = width_of(line.opcode);
    for (const std::string_view result : line.results) {
      Origins origins = 0;
      for (const auto& [place, leaf] : plan_.addresses)
        if (place < position + width && position < place + sizeof(void*))
          (place == position && width == sizeof(void*) ? origins : lost) |= Origins{1} << leaf;
      define(result, origins);
      position += width;
    }
  }

  void follow(const PtxLine& line) {
    if (line.opcode.starts_with("ld.param") && (line.base == block_ || of(line.base) == from_block))
      return load_arguments(line);
    if (line.opcode == "mov.b64" && line.last_operand == block_)
      return define(line.results.at(0), from_block);

    Origins all = 0;
    Origins common = ~Origins{0};
    for (const std::string_view source : line.sources)
      if (!source.starts_with("%p")) {
        all |= of(source);
        common &= of(source);
      }
    if (((all | of(line.base)) & from_block) != 0 || line.text.find(block_) != std::string_view::npos)
      lost = from_leaves;
    if (line.opcode.empty() || !line.base.empty()) { // It may store its sources, and its results come from memory.
      lost |= all & from_leaves;
      all = 0;
    }
    const bool chooses =
        line.opcode.starts_with("selp") || line.opcode.starts_with("min") || line.opcode.starts_with("max");
    if (marks_choices_ && chooses && (all & ~common & from_grid) != 0)
      all |= from_either_index;
    for (const std::string_view result : line.results)
      define(result, all);
  }

  std::span<const PtxLine> lines_;
  std::string_view block_;
  const LinkPlan& plan_;
  std::unordered_map<std::string_view, Origins> origins_;
  bool has_changed_ = false, marks_choices_ = false;
};

bool is_plain_access(const PtxLine& line, std::int64_t size) {
  const std::string_view type = size == sizeof(std::uint64_t) ? ".b64" : ".b32";
  const std::string_view kind = line.opcode.substr(0, line.opcode.rfind('.'));
  const std::string_view number =
      kind == "st.global" || line.results.empty() ? line.last_operand : line.results.front();
  return (size == sizeof(std::uint32_t) || size == sizeof(std::uint64_t)) && line.opcode.ends_with(type) &&
         !line.is_predicated && (kind == "ld.global" || kind == "ld.global.nc" || kind == "st.global") &&
         (!number.starts_with('%') || number.starts_with("%rd") == (size == sizeof(std::uint64_t)));
}

} // namespace

PtxAccesses::PtxAccesses(std::span<const PtxLine> lines, std::string_view block, const LinkPlan& plan, bool takes_two)
    : of_lines(lines.size()), is_plain(plan.elements.size()) {
  const Tracer tracer(lines, block, plan);
  Origins odd = tracer.lost;
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const Origins origins = tracer.of(lines[k].base);
    const Origins leaves = origins & from_leaves;
    const auto leaf = static_cast<std::uint32_t>(std::countr_zero(leaves));
    if (std::has_single_bit(leaves) && tracer.lost != from_leaves)
      of_lines[k] = {.leaf = leaf, .is_second = takes_two && (origins & from_grid) != 0};
    if (!of_lines[k] || !is_plain_access(lines[k], plan.elements[leaf].size) ||
        (takes_two && (origins & from_either_index) != 0))
      odd |= leaves;
  }
  for (std::size_t leaf = 0; leaf < std::min<std::size_t>(is_plain.size(), traced_leaves); ++leaf)
    is_plain[leaf] = (odd >> leaf) % 2 == 0;
}

} // namespace ferry::runtime
