// ferry-info: lists the devices, and the images in programs.

#include "core/failure.hpp"
#include "core/settings.hpp"
#include "reports.hpp"

#include <iostream>

namespace {

constexpr const char* usage = R"(usage: ferry-info [FILE...]
Lists this machine's devices, and says why a GPU cannot be used. With programs, libraries or object files, it also
lists their images, and which of them each device would run.
)";

} // namespace

int main(int count, char** arguments) try {
  using namespace ferry;
  const std::vector<std::string> files(arguments + 1, arguments + count);
  for (const std::string& argument : files) {
    if (argument == "--version" || argument == "--help" || argument == "-h") {
      std::cout << (argument == "--version" ? "Ferry " FERRY_VERSION "\n" : usage);
      return 0;
    }
    if (argument.starts_with('-')) {
      std::cerr << "ferry-info: unknown option '" << argument << "'\n" << usage;
      return 2;
    }
  }

  std::vector<runtime::Program> programs;
  for (const std::string& file : files)
    for (runtime::Program& program : info::report_images(file))
      programs.push_back(std::move(program));
  const runtime::DeviceChoice& choice = runtime::immortal<runtime::Settings>().device;
  info::report_devices(programs);
  if (!choice.origin.empty())
    std::cout << "The environment chooses: " << choice.origin << '\n';
} catch (const ferry::runtime::Failure& failure) {
  std::cerr << failure.message << '\n';
  return 1;
}
