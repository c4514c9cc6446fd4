// This file does not mention Ferry. It is compiled with the plugin, so the mesh stays on the device between its calls.
#include "mesh.hpp"

#include <cmath>
#include <cstdio>

int main() {
  Mesh mesh = make_mesh(64);
  set_conductivity(0.8);
  for (int step = 1; step <= 30; ++step) {
    heat_nodes(&mesh, 100);
    conduct(&mesh, 0.1);
    if (step % 10 == 0) {
      const Survey now = survey(&mesh);
      std::printf("step %2d: heat %.6f, hottest at node %d\n", step, now.heat, now.hottest_node);
    }
  }

  // Conduction alone neither adds heat nor loses it.
  const double before = survey(&mesh).heat;
  conduct(&mesh, 0.1);
  const bool is_conserved = before > 0 && std::abs(survey(&mesh).heat - before) < 1e-9 * before;
  std::printf("conservation: %s\n", is_conserved ? "correct" : "wrong");
  free_mesh(&mesh);
  return is_conserved ? 0 : 1;
}
