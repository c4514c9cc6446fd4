// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <functional>
#include <list>
#include <span>
#include <memory>

struct Model {
  std::vector<double> values, spare;
  std::span<double> window;
  std::list<int> chain;
  std::vector<std::vector<double>> rows;
  std::vector<std::shared_ptr<int>> owners;
  std::function<double(double)> shape;
  mutable int hits;
};

void data(Model& model, const Model& fixed, std::vector<double>& y) {
  // expected-error@+1 {{'model.chain' is a 'std::list<int>'}}
  ferry::offload(1, [&](int i) { y[i] = model.chain.front(); });
  // expected-error@+1 {{follows an address in 'model.rows' that Ferry cannot find before the launch}}
  ferry::offload(100, [&](int i) { y[i] = *reinterpret_cast<double**>(reinterpret_cast<char*>(model.rows.data()) + i)[0]; });
  // expected-error@+1 {{this indirect call has no target}}
  ferry::offload(1, [&](int i) { y[i] = model.shape(i); });

  // expected-error@+1 {{the kernel resizes or re-points 'model.values', which all indices share [ferry-resize]}}
  ferry::offload(1, [&](int i) { model.values.push_back(i); });
  // expected-error@+1 {{resizes or re-points 'model.values'}}
  ferry::offload(1, [&](int) { model.values.swap(model.spare); });
  // expected-error@+1 {{resizes or re-points 'model.window'}}
  ferry::offload(1, [&](int i) { model.window = model.window.subspan(i); });

  // expected-error@+1 {{resizes or re-points 'model.rows[...]'}}
  ferry::offload(100, [&](int i) { model.rows[i].push_back(i); });
  // expected-error@+1 {{resizes or re-points 'model.owners'}}
  ferry::offload(100, [&](int i) { model.owners[i] = model.owners[100]; });

  // expected-error@+1 {{the kernel writes to 'fixed.hits', which is const and so never comes back [ferry-const]}}
  ferry::offload(1, [&](int) { ++fixed.hits; });
  // expected-error@+1 {{writes to 'fixed.values'}}
  ferry::offload(1, [&](int i) { const_cast<double&>(fixed.values[i]) = 1; });

  double* last = nullptr;
  // expected-error@+1 {{stores an address that would mean nothing to the host [ferry-address]}}
  ferry::offload(100, [&](int i) { last = &y[i]; });

  const auto address = reinterpret_cast<std::uintptr_t>(y.data());
  // expected-error@+1 {{cannot tell which array this address belongs to [ferry-address]}}
  ferry::offload(1, [&](int i) { reinterpret_cast<double*>(address)[i] = 1; });
}
