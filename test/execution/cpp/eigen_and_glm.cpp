// RUN: %build %s -o %t && %run %t
// RUN: %compile -O0 -g %s -o %t.o -fplugin-arg-ferry-arch=gfx90a
#include "check.hpp"

#include <ferry/eigen.hpp>

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>

namespace {

double with_eigen(double x) {
  Eigen::Matrix3d m = Eigen::AngleAxisd(x, Eigen::Vector3d::UnitZ()).toRotationMatrix() * (2 + x);
  m(0, 2) = x;
  return (m.inverse() * Eigen::Vector3d(1, x, 2).cross(Eigen::Vector3d::UnitX())).norm() + m.determinant();
}

double with_glm(double x) {
  const glm::dvec4 moved = glm::rotate(glm::dmat4(1), x, glm::normalize(glm::dvec3(1, 2, 3))) * glm::dvec4(x, 1, 2, 1);
  return glm::length(moved) + moved[static_cast<int>(x * 100) % 4];
}

[[ferry::kernel]] void multiply(int row, const Eigen::MatrixXd& a, const Eigen::VectorXd& x, Eigen::VectorXd& y) {
  y[row] = a.row(row).dot(x);
}

} // namespace

int main() {
  std::vector<Eigen::Vector2d> results(100);
  ferry::offload(100, [&](int i) { results[i] = {with_eigen(0.01 * i), with_glm(i / 64.0)}; });
  for (int i = 0; i < 100; ++i)
    REQUIRE(close_to(results[i].x(), with_eigen(0.01 * i)) && close_to(results[i].y(), with_glm(i / 64.0)));

  Eigen::MatrixXd a(30, 20);
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(20, 0, 1);
  Eigen::VectorXd y(30);
  ferry::offload(ferry::Shape{a.cols(), a.rows()},
                 [&](long col, long row) { a(row, col) = static_cast<double>(row - col); });
  REQUIRE(a(29, 3) == 26);
  {
    const auto staged = ferry::preload(a);
    REQUIRE(moved_by([&] { ferry::offload<multiply>(30, staged, x, y); }) ==
            Moved{20 * sizeof(double), 30 * sizeof(double)});
  }
  REQUIRE(y.isApprox(a * x));

  std::vector<float> storage(20, 1);
  Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<2>> even(storage.data(), 10);
  ferry::offload(10, [&](int i) { even[i] = 5; });
  REQUIRE(storage[18] == 5 && storage[19] == 1 && storage[1] == 1);
}
