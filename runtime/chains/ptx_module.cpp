#include "chains/ptx_module.hpp"

#include <algorithm>
#include <charconv>

namespace ferry::runtime {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Removes the text up to the first of the separators, and that too, and returns the former.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view taken = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t;") + 1);
}

void add_registers(std::string_view text, std::vector<std::string_view>& registers) {
  for (std::size_t at = 0; (at = text.find('%')) != nowhere;) {
    text.remove_prefix(at);
    registers.push_back(take_until(text, ",;|+]}) \t"));
  }
}

} // namespace

PtxModule::PtxModule(std::string_view text) {
  constexpr std::string_view entry = ".visible .entry ";
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    if (line.starts_with(".version ")) {
      version = line.substr(line.find(' ') + 1);
    } else if (line.starts_with(".target sm_")) {
      // Code for one model alone, such as sm_90a, is left out.
      const char* end = std::from_chars(&line[line.find('_') + 1], line.end(), architecture).ptr;
      architecture = end == line.end() ? architecture : 0;
    } else if (line.starts_with(entry)) {
      const std::size_t begin = text.find("\n{\n");
      const std::size_t end = text.find("\n}\n");
      if (begin > end || end == nowhere)
        break;
      line.remove_prefix(entry.size());
      bodies_[take_until(line, "(")] = text.substr(begin + 3, end - begin - 2);
      text.remove_prefix(end);
    } else if (line.starts_with('.') && (line.find(".global ") != nowhere || line.find(".const ") != nowhere ||
                                         line.find(".shared ") != nowhere)) {
      const std::string_view declared = trimmed(take_until(line, "[=;"));
      variables_.push_back(declared.substr(declared.find_last_of(" \t") + 1));
    }
  }
}

std::string_view PtxModule::short_body_of(std::string_view entry) const {
  constexpr std::size_t longest = 80'000;
  const auto found = bodies_.find(entry);
  const std::string_view body = found != bodies_.end() ? found->second : std::string_view();
  const auto is_used = [&](std::string_view name) { return body.find(name) != nowhere; };
  return architecture == 0 || body.size() > longest || is_used("\tcall") || is_used(".branchtargets") ||
                 std::ranges::any_of(variables_, is_used)
             ? std::string_view()
             : body;
}

PtxLine::PtxLine(std::string_view line) : text(line) {
  std::string_view rest = trimmed(line);
  if (rest.starts_with("//") || rest.starts_with('.'))
    return;
  if (!line.ends_with(';') || rest.find(';') != nowhere || rest.starts_with('{')) {
    add_registers(rest, sources);
    return;
  }
  is_predicated = rest.starts_with('@');
  if (is_predicated)
    take_until(rest, " \t");
  rest = trimmed(rest);
  opcode = take_until(rest, " \t");
  rest = trimmed(rest);
  last_operand = trimmed(rest.substr(rest.rfind(',') + 1));
  if (!rest.starts_with('['))
    add_registers(take_until(rest, rest.starts_with('{') ? "}" : ","), results);
  if (rest.find('[') != nowhere) {
    add_registers(take_until(rest, "["), sources);
    const std::string_view address = take_until(rest, "]");
    base = address.substr(0, address.find('+'));
    offset = address.substr(base.size());
  }
  add_registers(rest, sources);
}

std::vector<PtxLine> lines_of(std::string_view body) {
  std::vector<PtxLine> lines;
  while (!body.empty())
    lines.emplace_back(take_until(body, "\n"));
  return lines;
}

} // namespace ferry::runtime
