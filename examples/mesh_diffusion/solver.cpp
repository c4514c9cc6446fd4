#include "mesh.hpp"

#include <ferry/ferry.hpp>

// Ferry checks once that the list has no node twice.
void heat_nodes(Mesh* mesh, double limit) {
  ferry::offload(mesh->heaters, [&](int k) {
    const int node = mesh->heater[k];
    mesh->temperature[node] = (mesh->temperature[node] + limit) / 2;
  });
}

void conduct(Mesh* mesh, double dt) {
  double* const temperature = mesh->temperature;
  // Edges share their nodes, so these additions become atomic.
  ferry::offload(mesh->edges, [&](int edge) {
    const int from = mesh->ends[2L * edge];
    const int to = mesh->ends[(2 * edge) + 1];
    const double flow = conductivity((temperature[from] + temperature[to]) / 2) * (temperature[from] - temperature[to]);
    mesh->inflow[from] -= flow;
    mesh->inflow[to] += flow;
  });
  ferry::offload(mesh->nodes, [&](int node) {
    temperature[node] += dt * mesh->inflow[node];
    mesh->inflow[node] = 0;
  });
}

// Both results become reductions.
Survey survey(const Mesh* mesh) {
  Survey found{.heat = 0, .hottest_node = -1};
  double highest = 0;
  ferry::offload(mesh->nodes, [&](int node) {
    found.heat += mesh->temperature[node];
    if (mesh->temperature[node] > highest) {
      highest = mesh->temperature[node];
      found.hottest_node = node;
    }
  });
  return found;
}
