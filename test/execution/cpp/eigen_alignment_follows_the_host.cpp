// With AVX, Eigen aligns this struct to 32 bytes. The devices must too.
// RUN: %build -mavx %s -o %t && %run %t
#include "check.hpp"

#include <Eigen/Core>

struct Particle {
  int id;
  Eigen::Vector4d position;
};

int main() {
  std::vector<Particle> particles(50);
  ferry::offload(50, [&](int i) { particles[i] = {.id = i, .position = Eigen::Vector4d::Constant(i) * 2}; });
  REQUIRE(particles[49].id == 49 && particles[49].position.sum() == 392);
}
