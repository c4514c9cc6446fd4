// Splits a `printf` format, the same way for the compiler, which sends the arguments, and the runtime, which prints
// them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::abi {

/// A part of a format: literal text, followed by at most one conversion.
struct FormatPart {
  std::string text;
  std::string flags;
  std::string width;                    ///< Digits, "*" or nothing.
  std::optional<std::string> precision; ///< Digits or "*", if the conversion has a dot.
  std::string length;
  char conversion = 0;

  [[nodiscard]] bool is_floating() const { return std::string_view("aAeEfFgG").find(conversion) != std::string::npos; }
};

/// Gives nothing for a format that kernels cannot print: malformed, or with `%n`, wide text or `long double`.
inline std::optional<std::vector<FormatPart>> parse_format(std::string_view format) {
  const auto take = [&](std::size_t count) {
    const std::string taken(format.substr(0, count));
    format.remove_prefix(taken.size());
    return taken;
  };
  const auto take_any_of = [&](std::string_view allowed) { return take(format.find_first_not_of(allowed)); };
  const auto take_amount = [&] { return format.starts_with('*') ? take(1) : take_any_of("0123456789"); };

  std::vector<FormatPart> parts;
  while (!format.empty()) {
    FormatPart& part = parts.emplace_back();
    part.text = take(format.find('%'));
    if (take(1).empty())
      break;
    if (format.starts_with('%')) {
      part.text += take(1);
      continue;
    }
    part.flags = take_any_of("-+ #0'");
    part.width = take_amount();
    if (format.starts_with('.')) {
      take(1);
      part.precision = take_amount();
    }
    part.length = take_any_of("hljzt");
    if (format.find_first_of("diouxXcspaAeEfFgG") != 0)
      return std::nullopt;
    part.conversion = take(1).front();
    if (!part.length.empty() && (part.conversion == 's' || part.conversion == 'c'))
      return std::nullopt;
  }
  return parts;
}

} // namespace ferry::abi
