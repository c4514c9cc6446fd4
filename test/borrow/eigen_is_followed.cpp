// RUN: %verify -fplugin-arg-ferry-arch=cpu %s
#include <ferry/eigen.hpp>

double matrices(Eigen::VectorXd& x, Eigen::MatrixXd& a, Eigen::VectorXd& out, std::vector<double>& y) {
  const auto column = a.col(0);
  const auto expression = 2 * a;
  Eigen::Map<Eigen::VectorXd> map(y.data(), 3);
  const auto gx = ferry::preload(x);
  const auto ga = ferry::preload_mut(a);
  const auto gy = ferry::preload(y);
  out = 2 * x + map;
  out.head(2) += x.tail(2);
  double sum = x.norm() + x(0) + x[1] + static_cast<double>(a.rows() + a.size() + column.size());

  x(0) = 1;                // expected-error {{writes 'x'}}
  x.setZero();             // expected-error {{writes 'x'}}
  x += out;                // expected-error {{writes 'x'}}
  x.head(2) = out;         // expected-error {{writes 'x'}}
  map = out;               // expected-error {{writes 'y'}}
  sum += a(1, 2);          // expected-error {{reads 'a'}}
  sum += column.sum();     // expected-error {{reads 'a'}}
  sum += expression.sum(); // expected-error {{reads 'a'}}
  out = a * x;             // expected-error {{reads 'a'}}
  x.resize(9);             // expected-error {{resized}}
  return sum;
}
