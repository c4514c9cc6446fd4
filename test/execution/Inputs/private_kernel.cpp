#include <ferry/ferry.hpp>

namespace {
[[ferry::kernel]] void k(int i, std::vector<int>& y) { y[i] = (y[i] * 10) + NUMBER; }
} // namespace

void ENTRY(const ferry::Device& device, std::vector<int>& y) { ferry::offload<k>(device, y.size(), y); }
