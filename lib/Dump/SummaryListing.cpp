#include "Dump/SummaryListing.h"

#include "Dump/EnumNames.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ferry {

std::string spellValue(const abi::Value &Record, ArrayRef<abi::Leaf> Leaves,
                       const std::vector<std::string> &ParameterNames) {
  using enum abi::ValueKind;
  if (Record.kind == bytes)
    return Record.name.spell(ParameterNames);
  if (Record.kind == row_fact) {
    const uint64_t Kind = Record.offset / abi::column_count * abi::column_count;
    const std::string Level = Leaves[Record.source].name.spell(ParameterNames);
    if (Record.offset < static_cast<unsigned>(abi::RowFact::shift))
      return formatv("{0}({1} of {2})", nameOf(static_cast<abi::RowFact>(Kind)),
                     nameOf(static_cast<abi::Column>(Record.offset - Kind)), Level);
    if (Record.offset < static_cast<unsigned>(abi::RowFact::base))
      return formatv("{0}({1})", nameOf(static_cast<abi::RowFact>(Record.offset)), Level);
    return formatv("base({0}, {1})", Level, Record.offset - static_cast<unsigned>(abi::RowFact::base));
  }
  if (is_contained({address, count, pointer, distance, lead, part_begin, part_size}, Record.kind))
    return formatv("{0}({1})", nameOf(Record.kind), Leaves[Record.source].name.spell(ParameterNames));
  if (is_contained({identity, host_address, exists, begin, index_count, end}, Record.kind))
    return formatv("{0}({1} {2})", nameOf(Record.kind),
                   is_contained({begin, index_count, end}, Record.kind) ? "dimension" : "object", Record.source);
  return (Record.kind == setting ? nameOf(static_cast<abi::Setting>(Record.source)) : nameOf(Record.kind)).str();
}

namespace {

class SummaryLister {
public:
  SummaryLister(raw_ostream &Out, const Kernel &K) : Out(Out), K(K), Summary(K.Summary.Record) {
    for (const abi::Node &Node : Summary.nodes) {
      std::string Text = spell(Node);
      // Nodes share their operands, so a spelling could double in length with each. A long one gets a name instead.
      if (constexpr size_t Longest = 100; Text.size() > Longest) {
        const std::string Name = "n" + std::to_string(Spellings.size());
        line() << Name << " = " << std::exchange(Text, Name) << '\n';
      }
      Spellings.push_back(std::move(Text));
    }
  }

  void list(const abi::Step &Step) {
    using enum abi::Step::Kind;
    if (Step.kind == leave) {
      --Depth;
    } else if (Step.kind == condition) {
      line() << "if " << Spellings[Step.item] << '\n';
      ++Depth;
    } else if (Step.kind == loop) {
      const abi::Loop &Record = Summary.loops[Step.item];
      line() << "loop " << Spellings[Record.counter];
      for (const uint32_t Test : Record.tests)
        Out << " while " << Spellings[Test];
      Out << (Record.has_other_exits ? ", with other exits\n" : "\n");
      ++Depth;
    } else if (Step.kind == check) {
      const abi::Check &Record = Summary.checks[Step.item];
      line() << "fault " << Record.fault << " if " << Spellings[Record.fails]
             << (Record.hoisted ? ", hoisted\n" : "\n");
    } else {
      const abi::Access &Record = Summary.accesses[Step.item];
      line() << nameOf(Record.kind) << ' ' << K.Signature.spell(K.Arguments.Leaves[Record.leaf].name) << " at "
             << Spellings[Record.offset] << ", " << Spellings[Record.size] << " bytes\n";
    }
  }

private:
  raw_ostream &line() { return (Out << ";   ").indent(2 * Depth); }

  [[nodiscard]] std::string spell(const abi::Node &Node) const {
    using enum abi::Op;
    static const SmallDenseMap<abi::Op, StringRef, 32> Signs = {
        {add, "+"},     {sub, "-"},  {mul, "*"},    {udiv, "/u"}, {sdiv, "/"},    {urem, "%u"},
        {srem, "%"},    {shl, "<<"}, {lshr, ">>u"}, {ashr, ">>"}, {bit_and, "&"}, {bit_or, "|"},
        {bit_xor, "^"}, {eq, "=="},  {ult, "<u"},   {slt, "<"}};
    switch (Node.op) {
    case constant:
      return std::to_string(Node.number);
    case input:
      return spellValue(K.Arguments.Values[K.Summary.Inputs[Node.number]].Record, K.Arguments.Leaves,
                        K.Signature.ParameterNames);
    case index:
      return "index" + std::to_string(Node.number);
    case counter:
    case opaque:
      return nameOf(Node.op).str() + std::to_string(Spellings.size());
    case load:
      return formatv("load{0}({1} at {2})", +Node.bits, K.Signature.spell(K.Arguments.Leaves[Node.number].name),
                     Spellings[Node.a]);
    case trunc:
    case zext:
    case sext:
      return formatv("{0}{1}({2})", nameOf(Node.op), +Node.bits, Spellings[Node.a]);
    case select:
      return formatv("({0} ? {1} : {2})", Spellings[Node.a], Spellings[Node.b], Spellings[Node.c]);
    default:
      if (Node.op == bit_xor && Node.bits == 1 && Spellings[Node.b] == "-1")
        return "!" + Spellings[Node.a];
      return formatv("({0} {1} {2})", Spellings[Node.a], Signs.lookup_or(Node.op, nameOf(Node.op)), Spellings[Node.b]);
    }
  }

  raw_ostream &Out;
  const Kernel &K;
  const abi::Summary &Summary;
  std::vector<std::string> Spellings;
  unsigned Depth = 0;
};

} // namespace

void listSummary(raw_ostream &Out, const Kernel &K) {
  if (K.Summary.Record.steps.empty())
    return;
  Out << "; summary:\n";
  SummaryLister Lister(Out, K);
  for (const abi::Step &Step : K.Summary.Record.steps)
    Lister.list(Step);
}

} // namespace ferry
