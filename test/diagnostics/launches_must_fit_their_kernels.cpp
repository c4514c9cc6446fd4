// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <map>
#include <span>
#include <string>

[[ferry::kernel]] void scale(int i, float by, std::vector<float>& y) { y[i] *= by; }
[[ferry::kernel]] void fill(int i, std::span<float> y) { y[i] = 0; }
[[ferry::kernel]] void elsewhere(int i);

// expected-error@+1 {{each index would get its own 'std::vector<float>' in 'x' [ferry-argument]}}
[[ferry::kernel]] void copies(int, std::vector<float> x) { x.clear(); }
// expected-error@+1 {{'table' is a 'std::map<int, int>', which cannot move to a device [ferry-container]}}
[[ferry::kernel]] void tree(int, const std::map<int, int>& table) { static_cast<void>(table); }
// expected-error@+1 {{whose elements share bytes}}
[[ferry::kernel]] void bits(int i, std::vector<bool>& flags) { flags[i] = true; }
// expected-error@+1 {{parameter 1 receives an index, but has type 'double' [ferry-launch]}}
[[ferry::kernel]] void real_index(double) {}

void launch(std::vector<float>& y, const std::vector<float>& fixed, std::vector<double>& wide, std::vector<bool>& flags) {
  ferry::offload<copies>(1, y);
  ferry::offload<tree>(1, std::map<int, int>());
  ferry::offload<bits>(1, flags);
  ferry::offload<real_index>(1);

  // expected-error@+1 {{the kernel has 3 parameters, but the launch has 1 dimension and 1 argument}}
  ferry::offload<scale>(1, y);
  // expected-error@+1 {{the kernel has 3 parameters, but the launch has 2 dimensions and 2 arguments}}
  ferry::offload<scale>(ferry::Shape{1, 1}, 2, y);
  // expected-error@+1 {{argument 2 has type 'std::vector<double>', but the kernel takes 'std::vector<float> &'}}
  ferry::offload<scale>(1, 2, wide);
  // expected-error@+1 {{argument 2 is read-only, but the kernel may write to its 'std::vector<float> &'}}
  ferry::offload<scale>(1, 2, fixed);
  // expected-error@+1 {{argument 1 is read-only}}
  ferry::offload<fill>(1, ferry::preload(y));
  // expected-error@+1 {{argument 2 is a temporary}}
  ferry::offload<scale>(1, 2, std::vector<float>(1));
  // expected-error@+1 {{the kernel 'elsewhere' is not defined in this translation unit}}
  ferry::offload<elsewhere>(1);
  // expected-error@+1 {{this is not a function that Ferry can launch}}
  ferry::offload(1, scale, 2, y);
  // expected-error@+1 {{cannot be called with 2 indices and these arguments}}
  ferry::offload(ferry::Shape{1, 1}, [](auto) {});
}
