#include "core/failure.hpp"
#include "reports.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <utility>

namespace ferry::info {
namespace {

using runtime::fail;

std::string read_binary(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || !std::filesystem::is_regular_file(path))
    fail("cannot read the file '", path, "'");
  std::string bytes(std::filesystem::file_size(path), '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (!bytes.starts_with("\177ELF") && !bytes.starts_with("!<arch>\n"))
    fail("'", path, "' is not a program, a library or an object file of machine code");
  return bytes;
}

} // namespace

std::vector<runtime::Program> report_images(const std::string& path) {
  std::vector<runtime::Program> programs;
  for (runtime::Image& image : runtime::find_images(read_binary(path))) {
    const auto is_repeat = [&](const runtime::Image& other) {
      return other.arch == image.arch && other.is_ptx == image.is_ptx && other.entry == image.entry;
    };
    // One source may have been compiled twice.
    if (programs.empty() || programs.back().source != image.source ||
        std::ranges::any_of(programs.back().images, is_repeat))
      programs.emplace_back(image.source);
    programs.back().images.push_back(std::move(image));
  }

  std::cout << "Images in " << path << ":\n";
  if (programs.empty())
    std::cout << "  none: it has no launch, or its launches are in a shared library\n";
  for (const runtime::Program& program : programs) {
    std::cout << "  " << program.source << '\n';
    std::size_t bytes = 0;
    for (auto image = program.images.begin(); image != program.images.end(); ++image) {
      bytes += image->bytes.size();
      // The images of single entries share a line.
      if (image + 1 == program.images.end() || image->entry.empty() || image[1].arch != image->arch)
        std::cout << "    " << std::left << std::setw(9) << image->arch << std::setw(14) << image->form()
                  << std::exchange(bytes, 0) << " bytes\n";
    }
  }
  return programs;
}

} // namespace ferry::info
