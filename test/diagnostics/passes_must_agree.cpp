// RUN: %verify %s -DLAYOUTS -Xclang -verify=layouts
// RUN: %verify %s -DPARTNER -Xclang -verify=partner
// RUN: %verify %s -DBROKEN -Xclang -verify=broken
#include <ferry/ferry.hpp>

#ifdef LAYOUTS
struct Cell {
#ifdef FERRY_DEVICE_PASS
  int only_there;
#endif
  int value;
};

struct Precise {
#ifdef __SSE2__
  double value;
#else
  long value;
#endif
};

void disagree(std::vector<Precise>& precise, std::vector<Cell>& cells, const Cell& one, std::vector<int>& y, int a, int b) {
  // layouts-error@+1 {{'cells' is not the same on the host and on the device [ferry-layout]}}
  ferry::offload(1, [&](int i) { cells[i].value = 1; });
  // layouts-error@+1 {{'precise' is not the same}}
  ferry::offload(1, [&](int i) { precise[i] = {}; });
  // layouts-error@+1 {{'one.value' is not the same}}
  ferry::offload(1, [&](int i) { y[i] = one.value; });

  // layouts-error@+4 {{'b' is not the same}}
  ferry::offload(1, [&](int i) {
    y[i] = a;
#ifdef FERRY_DEVICE_PASS
    y[i] = b;
#endif
  });
  // layouts-error@+3 {{is not the same}}
  ferry::offload(1, [&](int i) {
#ifdef FERRY_DEVICE_PASS
    y[i] = -b + a;
#else
    y[i] = a - b;
#endif
  });
}
#endif

#if defined(PARTNER) && !defined(FERRY_DEVICE_PASS)
// partner-error@+1 {{this launch is missing or differs when compiling for NVIDIA GPUs [ferry-device-pass]}}
void host_only(std::vector<int>& y) { ferry::offload(1, [&](int i) { y[i] = 1; }); }
#endif

#ifdef BROKEN
// broken-error@+3 {{when compiling for NVIDIA GPUs: use of undeclared identifier 'undeclared'}}
void broken(std::vector<int>& y) {
#ifdef FERRY_DEVICE_PASS
  undeclared();
#endif
  ferry::offload(1, [&](int i) { y[i] = 1; });
}
#endif
