// Decodes some tokens with a small transformer, on a device and with the same loops on the host.
#include "transformer.hpp"

#include <cstdio>

int main() {
  const transformer::Model model({.width = 64, .hidden = 176, .heads = 4, .layers = 2, .vocabulary = 300, .context = 8},
                                 1);
  transformer::Decoder<transformer::OnDevice> on_device(model);
  transformer::Decoder<transformer::OnHost> on_host(model);

  bool is_right = true;
  for (int position = 0, token = 1; position < model.sizes.context; ++position) {
    const int wanted = on_host.next(token, position);
    token = on_device.next(token, position);
    // The sums have another order, and so a key or a value may be rounded the other way.
    const auto are_close = [](float a, float b) { return std::abs(a - b) < 0.02F; };
    is_right = is_right && std::ranges::equal(on_device.logits(), on_host.logits(), are_close) &&
               are_close(on_host.logits()[token], on_host.logits()[wanted]);
    std::printf("%d ", token);
  }
  std::printf("from a transformer on %s: %s\n", ferry::Device::current().name().c_str(),
              is_right ? "correct" : "WRONG");
  return is_right ? 0 : 1;
}
