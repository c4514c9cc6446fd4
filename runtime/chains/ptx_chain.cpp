#include "chains/ptx_chain.hpp"

#include "chains/ptx_accesses.hpp"
#include "chains/ptx_calculator.hpp"
#include "core/failure.hpp"

namespace ferry::runtime {
namespace {

void replace_all(std::string& line, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = line.find(old, at)) != std::string::npos; at += fresh.size())
    line.replace(at, old.size(), fresh);
}

class ChainWriter {
public:
  explicit ChainWriter(const ChainOutline& chain)
      : chain_(chain), indices_(std::ranges::any_of(chain.parts, &Chain::Part::takes_two) ? 2 : 1) {
    out_.imbue(std::locale::classic());
    for (const Chain::Array& array : chain.arrays)
      arrays_.push_back({.is_carried = array.uses > 1 || array.is_freed, .is_stored = !array.is_freed});
    for (const ChainOutline::Part& part : chain.parts) {
      std::vector<PtxLine> lines = lines_of(part.module->short_body_of(part.entry));
      const std::string block = text(part.entry, "_param_1");
      PtxAccesses accesses(lines, block, *part.plan, part.takes_two);
      for (std::uint32_t leaf = 0; leaf < accesses.is_plain.size(); ++leaf)
        if (const std::size_t number = chain.array_numbers[part.first_leaf + leaf]; number != Chain::no_array) {
          // A reduction takes its elements from memory, since it may load some that it does not use.
          Carrying& array = arrays_[number];
          array.is_carried &= chain.arrays[number].elements.size != 0 && (part.reduces || accesses.is_plain[leaf]);
          array.is_stored |= part.reduces;
        }
      bodies_.push_back({.lines = std::move(lines), .block = block, .accesses = std::move(accesses)});
    }
    for (std::size_t part = 0; part < bodies_.size(); ++part)
      for (std::size_t line = 0; line < bodies_[part].lines.size(); ++line)
        if (const std::optional<std::size_t> array = carried_array(part, line);
            array && bodies_[part].lines[line].results.empty())
          arrays_[*array].last_writer = part;
  }

  std::string write() && {
    write_head();
    for (std::size_t part = 0, offset = 0; part < bodies_.size(); offset += chain_.parts[part++].block_bytes) {
      if (chain_.parts[part].reduces)
        out_ << "\tbar.warp.sync -1;\n";
      for (unsigned round = 0; round < (chain_.parts[part].takes_two ? 1 : indices_); ++round)
        write_part(part, offset, round);
      for_each_carried([&](std::size_t array, const std::string& name, const char* type) {
        if (arrays_[array].last_writer == part && arrays_[array].is_stored)
          out_ << "\t@%ferry_changed" << name << " st.global" << type << " [%ferry_address" << name << "], %ferry_value"
               << name << ";\n";
      });
    }
    out_ << "\tret;\n}\n";
    return std::move(out_).str();
  }

private:
  struct Carrying {
    bool is_carried, is_stored;
    std::size_t last_writer = SIZE_MAX;
  };
  struct Body {
    std::vector<PtxLine> lines;
    std::string block;
    PtxAccesses accesses;
  };

  [[nodiscard]] std::size_t array_of(std::size_t part, std::size_t line) const {
    const std::optional<PtxAccesses::Access>& access = bodies_[part].accesses.of_lines[line];
    return access ? chain_.array_numbers[chain_.parts[part].first_leaf + access->leaf] : Chain::no_array;
  }
  [[nodiscard]] std::optional<std::size_t> carried_array(std::size_t part, std::size_t line) const {
    const std::size_t array = array_of(part, line);
    return array != Chain::no_array && arrays_[array].is_carried && !chain_.parts[part].reduces ? std::optional(array)
                                                                                                : std::nullopt;
  }

  /// The registers of an array have a name for each of the thread's indices.
  static std::string name_of(std::size_t array, unsigned index) { return text(array, "_", index); }
  void for_each_carried(const auto& visit) const {
    for (std::size_t array = 0; array < arrays_.size(); ++array)
      for (unsigned index = 0; index < indices_ && arrays_[array].is_carried; ++index)
        visit(array, name_of(array, index),
              chain_.arrays[array].elements.size == sizeof(std::uint64_t) ? ".b64" : ".b32");
  }

  void write_head() {
    std::size_t bytes = 0;
    for (const ChainOutline::Part& part : chain_.parts)
      bytes += part.block_bytes;
    const PtxModule& latest =
        *std::ranges::max(chain_.parts, {}, [](const auto& part) { return part.module->architecture; }).module;
    out_ << ".version " << latest.version << "\n.target sm_" << std::max(latest.architecture, chain_.overlaps ? 90 : 0)
         << "\n.address_size 64\n\n.visible .entry " << chain_entry
         << "(\n\t.param .u64 unused,\n\t.param .align 8 .b8 " << chain_entry << "_param_1["
         << bytes + (chain_.lead ? sizeof(Calculation) : 0) << "]\n)\n{\n\t.reg .b32 %ferry_block, %ferry_blocks;\n";
    for_each_carried([&](std::size_t, const std::string& name, const char* type) {
      out_ << "\t.reg .pred %ferry_has" << name << ", %ferry_changed" << name << ";\n\t.reg " << type << " %ferry_value"
           << name << ";\n\t.reg .b64 %ferry_address" << name << ";\n\tmov.pred %ferry_has" << name
           << ", 0;\n\tmov.pred %ferry_changed" << name << ", 0;\n";
    });
    // A launch whose threads take one index runs twice beside those that take two, as if on a grid twice as large.
    out_ << "\tmov.u32 %ferry_blocks, %nctaid.x;\n\tmov.u32 %ferry_block, %ctaid.x;\n"
            "\tadd.u32 %ferry_block, %ferry_block, %ferry_blocks;\n\tshl.b32 %ferry_blocks, %ferry_blocks, 1;\n"
         << (chain_.overlaps ? "\tgriddepcontrol.wait;\n" : "");
    if (chain_.lead)
      out_ << write_calculation(*chain_.lead, text(chain_entry, "_param_1+", bytes));
  }

  void write_carried(const PtxLine& line, const std::string& name, bool is_written) {
    const std::string_view type = line.opcode.substr(line.opcode.rfind('.'));
    if (line.results.empty())
      out_ << "\tmov" << type << " %ferry_value" << name << ", " << line.last_operand << ";\n\tadd.s64 %ferry_address"
           << name << ", " << line.base << ", 0" << line.offset << ";\n\tmov.pred %ferry_changed" << name << ", -1;\n";
    else
      out_ << "\t@!%ferry_has" << name << (is_written ? " ld.global" : " ld.global.nc") << type << " %ferry_value"
           << name << ", [" << line.base << line.offset << "];\n\tmov" << type << " " << line.results.front()
           << ", %ferry_value" << name << ";\n";
    out_ << "\tmov.pred %ferry_has" << name << ", -1;\n";
  }

  void write_part(std::size_t part, std::size_t offset, unsigned round) {
    const Body& body = bodies_[part];
    const std::string block = text(chain_entry, "_param_1+", offset);
    const std::string end = text("$ferry_end", part, "_", round);
    out_ << "\t{\n";
    for (std::size_t k = 0; k < body.lines.size(); ++k) {
      const PtxLine& line = body.lines[k];
      const std::size_t array = array_of(part, k);
      const bool may_be_written = array == Chain::no_array || chain_.arrays[array].is_written;
      if (const std::optional<PtxAccesses::Access>& access = body.accesses.of_lines[k];
          access && carried_array(part, k)) {
        write_carried(line, name_of(array, access->is_second ? 1 : round), may_be_written);
        continue;
      }
      if (line.text.starts_with("\t.loc\t") || line.opcode == "griddepcontrol.wait")
        continue;
      std::string changed(line.text);
      replace_all(changed, body.block, block);
      if (line.opcode == "ret")
        replace_all(changed, "ret", "bra " + end);
      if (may_be_written) // The cache for read-only data would miss what an earlier part has stored.
        replace_all(changed, "ld.global.nc", "ld.global");
      if (indices_ == 2 && !chain_.parts[part].takes_two)
        replace_all(changed, "%nctaid.x", "%ferry_blocks");
      if (round == 1)
        replace_all(changed, "%ctaid.x", "%ferry_block");
      out_ << changed << '\n';
    }
    out_ << "\t}\n" << end << ":\n";
  }

  const ChainOutline& chain_;
  unsigned indices_; ///< For each thread.
  std::vector<Carrying> arrays_;
  std::vector<Body> bodies_;
  std::ostringstream out_;
};

} // namespace

std::string write_chain(const ChainOutline& chain) { return ChainWriter(chain).write(); }

} // namespace ferry::runtime
