#include "devices/ptx_overlap.hpp"

namespace ferry::runtime {

// A line of the compiler's PTX never starts within a string, so names of files cannot be taken for directives.
std::string with_overlap(std::string_view ptx) {
  constexpr std::string_view header = "\n.version 7.8\n.target sm_";
  constexpr std::string_view body = "\n{\n";
  std::size_t done = ptx.find(header);
  if (done == std::string_view::npos)
    return {};
  std::string changed(ptx.substr(0, done + header.size()));
  changed += "90";
  done = ptx.find_first_of(",\n", done + header.size());
  for (std::size_t entry = 0; (entry = ptx.find("\n.visible .entry ", done)) != std::string_view::npos;) {
    const std::size_t start = ptx.find(body, entry) + body.size();
    changed.append(ptx.substr(done, start - done)).append("\tgriddepcontrol.wait;\n");
    done = start;
  }
  return changed.append(ptx.substr(done));
}

} // namespace ferry::runtime
