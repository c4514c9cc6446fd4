#include "devices/messages.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"

#include <ferry/abi/format.hpp>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <map>

namespace ferry::runtime {
namespace {

std::string explain(const abi::FaultSite& fault, const abi::FaultRecord& record, const abi::CallSite& site) {
  const std::string array = fault.array.is_empty() ? "an array" : text("'", fault.array.spell(site.arguments), "'");
  switch (fault.kind) {
  case abi::FaultKind::subscript:
    return text("subscript ", record.detail[0], " is out of bounds for ", array, " of size ", record.detail[1]);
  case abi::FaultKind::address:
    return text("an access is out of bounds for ", array);
  case abi::FaultKind::pointer:
    if (record.detail[1] == 0)
      return text("it follows ", array, ", which is null or points to no memory of the host's");
    return text("an access through ", array, " is out of bounds: it is at byte ", record.detail[0], " of an array of ",
                record.detail[1], " bytes");
  case abi::FaultKind::null:
    return text("it uses '", fault.text, "', but the pointer to that is null, stale or out of bounds");
  case abi::FaultKind::uninitialised:
    return text("the host has not initialised '", fault.text, "' yet: call its function once before the launch");
  case abi::FaultKind::nan:
    return "a NaN reached a shared minimum or maximum, whose result would then depend on the order of the indices";
  case abi::FaultKind::row:
    return text(
        "an access to ", array,
        " leaves the part that belongs to this index, which ends where the next row or slot begins: it is at byte ",
        record.detail[0], " of ", record.detail[1]);
  case abi::FaultKind::counter:
    return "a counter that hands out slots fell or wrapped";
  case abi::FaultKind::target:
    return text(
        "the target of ", fault.text.empty() ? "a virtual call" : fault.text,
        " is null, or is no function that this file or a 'source=' file defines with code that a kernel can run");
  case abi::FaultKind::arena:
    return text("it has no room to allocate ", static_cast<std::uint64_t>(record.detail[0]), " bytes, as an index has ",
                record.detail[1], " in all: give each vector its size at the start, or set FERRY_ARENA to more");
  case abi::FaultKind::exit:
    return text("it called exit(", record.detail[0], ")");
  case abi::FaultKind::assertion:
    return text("assertion '", fault.text, "' failed");
  case abi::FaultKind::exception:
    return text("it threw ", fault.text);
  case abi::FaultKind::division:
    return "integer division by zero, or of the least value by -1";
  case abi::FaultKind::unreachable:
    return "it reached unreachable code, or the end of a function that must return a value";
  case abi::FaultKind::stack:
    return text("recursion needs more than this device's ", record.detail[0], " bytes of stack");
  case abi::FaultKind::abort:
    break;
  }
  return "it aborted";
}

/// Returns an index as the user's kernel has it, such as "7" or "(2, 5)".
std::string spell_index(std::span<const std::int64_t> index, const Ranges& folded) {
  std::string spelled;
  std::int64_t first = index.front();
  for (std::size_t d = folded.size(); d-- > 1;) {
    const auto [begin, end] = folded[d];
    spelled = text(", ", begin + (first % (end - begin)), spelled);
    first /= end - begin;
  }
  spelled = text(first + (folded.empty() ? 0 : folded.front().first), spelled);
  for (const std::int64_t later : index.subspan(1))
    spelled += text(", ", later);
  return index.size() > 1 ? "(" + spelled + ")" : spelled;
}

/// Formats the words that one index sent.
class OutputReader {
public:
  explicit OutputReader(std::span<const std::uint64_t> words) : rest_(words) {}

  void print(const std::vector<std::vector<abi::FormatPart>>& formats, const abi::Plan& plan,
             std::vector<Printed>& out) {
    while (!rest_.empty()) {
      std::string line;
      const std::uint64_t number = word();
      for (const abi::FormatPart& part : formats.at(number))
        line += part.text + (part.conversion != 0 ? convert(part) : "");
      const bool is_error = std::ranges::count(plan.error_formats, number) != 0;
      if (out.empty() || out.back().is_error != is_error)
        out.push_back({.is_error = is_error});
      if (!cut_short_)
        out.back().text += line;
    }
  }

private:
  std::uint64_t word() {
    cut_short_ = cut_short_ || rest_.empty();
    if (cut_short_)
      return 0;
    const std::uint64_t next = rest_.front();
    rest_ = rest_.subspan(1);
    return next;
  }

  std::string characters() {
    std::string all;
    while (all.find('\0', all.size() - std::min(all.size(), sizeof(std::uint64_t))) == std::string::npos) {
      const auto next = std::bit_cast<std::array<char, sizeof(std::uint64_t)>>(word());
      all.append(next.begin(), next.end());
    }
    return all;
  }

  static std::string apply(const std::string& specification, auto value) {
    std::string result(std::max(0, std::snprintf(nullptr, 0, specification.c_str(), value)), '\0');
    std::snprintf(result.data(), result.size() + 1, specification.c_str(), value);
    return result;
  }

  std::string convert(const abi::FormatPart& part) {
    const auto amount = [&](const std::string& written) {
      return written == "*" ? std::to_string(static_cast<int>(word())) : written;
    };
    std::string specification = "%" + part.flags + amount(part.width);
    if (const std::string precision = amount(part.precision.value_or("-")); !precision.starts_with('-'))
      specification += "." + precision;
    specification += part.length + part.conversion;

    if (part.conversion == 's')
      return apply(specification, characters().c_str());
    if (part.is_floating())
      return apply(specification, std::bit_cast<double>(word()));
    if (part.conversion == 'p')
      return apply(specification, std::bit_cast<void*>(word()));
    const bool is_wide = !part.length.empty() && !part.length.starts_with('h');
    return is_wide ? apply(specification, word()) : apply(specification, static_cast<int>(word()));
  }

  std::span<const std::uint64_t> rest_;
  bool cut_short_ = false;
};

} // namespace

std::string describe_collision(const abi::Plan& plan, const abi::CallSite& site, std::size_t leaf,
                               std::uint64_t collision, const Ranges& dimensions, const Ranges& folded) {
  const auto index_at = [&](std::uint32_t place) {
    std::vector<std::int64_t> index(dimensions.size());
    for (std::size_t d = index.size(); d-- > 0;) {
      const auto [begin, end] = dimensions[d];
      index[d] = begin + (place % (end - begin));
      place /= end - begin;
    }
    return spell_index(index, folded);
  };
  // The leaf may be only read, and written under another name.
  const abi::Access& write = *std::ranges::max_element(plan.summary.accesses, {}, [&](const abi::Access& access) {
    return std::pair(access.is_inspected && writes(access.kind), access.leaf == leaf);
  });
  return text(write.location.empty() ? location(site) : write.location, ": kernel '", plan.name,
              "' has a race with this data: index ", index_at(collision), " writes an element of '",
              plan.leaves[leaf].name.spell(site.arguments), "' that index ", index_at(collision >> 32),
              " uses too; give each index elements of its own, or only add to shared ones (launched at ",
              location(site), ")");
}

std::string describe_fault(const abi::FaultRecord& record, const abi::Plan& plan, const abi::CallSite& site,
                           const char* when, const Ranges& folded) {
  const abi::FaultSite& fault = plan.faults.at(record.site);
  return text(fault.line != 0 ? text(fault.file, ":", fault.line) : location(site), ": kernel '", plan.name, "' ", when,
              " at index ", spell_index({record.index, plan.indices.size()}, folded), ": ",
              explain(fault, record, site), " (launched at ", location(site), ")");
}

std::vector<Printed> format_output(std::span<const abi::OutputPiece> pieces, const abi::Plan& plan) {
  std::vector<std::vector<abi::FormatPart>> parsed;
  parsed.reserve(plan.formats.size());
  for (const std::string& format : plan.formats)
    parsed.push_back(abi::parse_format(format).value_or(std::vector<abi::FormatPart>()));

  std::map<std::array<std::int64_t, abi::max_rank>, std::vector<std::uint64_t>> by_index;
  for (const abi::OutputPiece& piece : pieces)
    by_index[std::to_array(piece.index)].push_back(piece.word);
  std::vector<Printed> out;
  for (const auto& [index, words] : by_index)
    OutputReader(words).print(parsed, plan, out);
  return out;
}

} // namespace ferry::runtime
