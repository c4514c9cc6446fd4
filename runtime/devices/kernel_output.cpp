#include "devices/kernel_output.hpp"

#include "devices/messages.hpp"

#include <cassert>
#include <cstdio>

namespace ferry::runtime {

void KernelOutput::reserve() {
  constexpr std::size_t capacity = std::size_t{1} << 20;
  if (buffer_.data() != nullptr)
    return;
  buffer_ = allocator_.allocate(capacity * sizeof(abi::OutputPiece));
  if (buffer_.data() == nullptr)
    fail_for_memory(device_name_, " has no memory left for a kernel's output");
  faults_.set_output({reinterpret_cast<abi::OutputPiece*>(buffer_.data()), capacity});
}

void KernelOutput::print(const abi::Plan& plan) {
  assert(buffer_.data() != nullptr && "`reserve` comes before the launch");
  Backend& backend = queue_.drain();
  abi::Status status{};
  backend.download(&status, faults_.status(), sizeof status);
  if (status.output_used == 0)
    return;
  std::vector<abi::OutputPiece> pieces(std::min(status.output_used, status.output_capacity));
  backend.download(pieces.data(), status.output, pieces.size() * sizeof(abi::OutputPiece));
  faults_.reset_status();

  for (const auto& [is_error, output] : format_output(pieces, plan))
    std::fwrite(output.data(), 1, output.size(), is_error ? stderr : stdout);
  if (status.output_used > status.output_capacity)
    std::fputs(text("ferry: kernel '", plan.name, "' printed ", status.output_used, " items, and all but ",
                    status.output_capacity, " were lost\n")
                   .c_str(),
               stderr);
}

} // namespace ferry::runtime
