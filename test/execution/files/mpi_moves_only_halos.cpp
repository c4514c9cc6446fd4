// REQUIRES: mpi
// RUN: %build %s %{mpi} -o %t && mpiexec.mpich -n 2 %t
#include "check.hpp"

#include <mpi.h>

#include <span>

namespace {

constexpr int rows = 50, cols = 1000, steps = 10;
constexpr std::size_t row_bytes = cols * sizeof(int);

int* row_of(std::vector<int>& u, int row) { return &u[1L * row * cols]; }

/// Each row takes the value of the one above it, plus one. The rows of two ranks form a ring.
void shift(const std::vector<int>& u, std::vector<int>& next, int first, int end) {
  ferry::offload(ferry::Shape{ferry::Range{first, end}, cols},
                 [&](int r, int c) { next[(r * cols) + c] = u[((r - 1) * cols) + c] + 1; });
}

void only_halos_move(const auto& step) {
  std::vector<int> u((rows + 1L) * cols);
  std::vector<int> next(u.size());
  const Moved moved = moved_by([&] {
    for (int k = 0; k < steps; ++k) {
      step(u, next);
      u.swap(next);
    }
  });
  REQUIRE(all_equal(std::span(u).subspan(cols), steps));
  REQUIRE(moved.in <= ((2 * rows) + steps) * row_bytes && moved.out <= ((3 * rows) + steps) * row_bytes);
}

} // namespace

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int other = 1 - rank;

  only_halos_move([&](std::vector<int>& u, std::vector<int>& next) {
    MPI_Sendrecv(row_of(u, rows), cols, MPI_INT, other, 0, u.data(), cols, MPI_INT, other, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    shift(u, next, 1, rows + 1);
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(sum == 2);
  });
  only_halos_move([&](std::vector<int>& u, std::vector<int>& next) {
    std::array<MPI_Request, 3> requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Irecv(u.data(), cols, MPI_INT, other, 0, MPI_COMM_WORLD, requests.data());
    MPI_Isend(row_of(u, rows), cols, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]);
    shift(u, next, 2, rows + 1);
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
    shift(u, next, 1, 2);
  });

  // A column arrives, while a kernel writes the elements all around it.
  MPI_Datatype column{};
  MPI_Type_vector(rows, 1, cols, MPI_INT, &column);
  MPI_Type_commit(&column);
  std::vector<int> u(1L * rows * cols);
  for (int step = 1; step <= 3; ++step) {
    MPI_Request request{};
    MPI_Irecv(u.data(), 1, column, other, 0, MPI_COMM_WORLD, &request);
    ferry::offload(ferry::Shape{rows, ferry::Range{1, cols}},
                   [&](int r, int c) { u[(r * cols) + c] = step + (10 * rank); });
    MPI_Send(&u[cols - 1], 1, column, other, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int sum = 0;
    ferry::offload(rows, [&](long r) { sum += u[r * cols]; });
    REQUIRE(sum == rows * (step + (10 * other)) && u[cols + 1] == step + (10 * rank));
  }
  MPI_Finalize();
}
