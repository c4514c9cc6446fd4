// Heat spreads over a mesh of nodes and edges. The program is written as older simulation codes are: several files, raw
// pointers and index lists. Only the loops in solver.cpp mention Ferry.
#pragma once

struct Mesh {
  int nodes, edges, heaters;
  int* ends;   ///< The two nodes of each edge.
  int* heater; ///< The nodes that are heated.
  double* temperature;
  double* inflow;
};

// mesh.cpp
Mesh make_mesh(int side);
void free_mesh(Mesh* mesh);

// material.cpp
void set_conductivity(double when_cold);
double conductivity(double temperature);

// solver.cpp
struct Survey {
  double heat;
  int hottest_node;
};
void heat_nodes(Mesh* mesh, double limit);
void conduct(Mesh* mesh, double dt);
Survey survey(const Mesh* mesh);
