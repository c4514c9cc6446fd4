// Finds the entries in the compiler's PTX, and splits their instructions into their parts.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ferry::runtime {

/// It refers to the text, which must outlast it.
class PtxModule {
public:
  explicit PtxModule(std::string_view text);

  /// Returns the lines between an entry's braces. Returns none if they are many, or use anything else in the module.
  [[nodiscard]] std::string_view short_body_of(std::string_view entry) const;

  std::string_view version;
  int architecture = 0; ///< Such as 90.

private:
  std::unordered_map<std::string_view, std::string_view> bodies_;
  std::vector<std::string_view> variables_;
};

/// One line of an entry's body.
struct PtxLine {
  explicit PtxLine(std::string_view line);

  std::string_view text;
  /// It is empty unless the line is one plain instruction. The registers of any other line all count as sources.
  std::string_view opcode;
  bool is_predicated = false;
  std::vector<std::string_view> results, sources; ///< Registers, but for those of the address.
  std::string_view base;                          ///< The register or the name in the address, if it has one.
  std::string_view offset;                        ///< What follows that, such as "+8".
  std::string_view last_operand;
};

std::vector<PtxLine> lines_of(std::string_view body);

} // namespace ferry::runtime
