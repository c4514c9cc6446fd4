#include "mesh.hpp"

/// A square of triangles, with heaters along its diagonal.
Mesh make_mesh(int side) {
  const int nodes = side * side;
  Mesh mesh{.nodes = nodes,
            .edges = 0,
            .heaters = 0,
            .ends = new int[6L * nodes],
            .heater = new int[side],
            .temperature = new double[nodes](),
            .inflow = new double[nodes]()};
  const auto join = [&](int from, int to) {
    mesh.ends[2L * mesh.edges] = from;
    mesh.ends[(2 * mesh.edges++) + 1] = to;
  };
  for (int node = 0; node < nodes; ++node) {
    const bool has_right = (node + 1) % side != 0;
    const bool has_below = node + side < nodes;
    if (has_right)
      join(node, node + 1);
    if (has_below)
      join(node, node + side);
    if (has_right && has_below)
      join(node, node + side + 1);
    if (node % (8 * (side + 1)) == 0)
      mesh.heater[mesh.heaters++] = node;
  }
  return mesh;
}

void free_mesh(Mesh* mesh) {
  delete[] mesh->ends;
  delete[] mesh->heater;
  delete[] mesh->temperature;
  delete[] mesh->inflow;
}
