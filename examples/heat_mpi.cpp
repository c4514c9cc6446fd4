// The heat equation on a plate that is cut into strips, one to each MPI rank. The arrays are plain vectors, and only
// the strips' edges leave the devices.
//
//   clang++-22 -std=c++20 -O2 examples/heat_mpi.cpp $(pkg-config --cflags --libs ferry mpich) -o heat
//   mpiexec -n 2 ./heat
#include <ferry/ferry.hpp>

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace {

constexpr int rows = 200, cols = 300, steps = 400;

/// Deals a machine's devices out among the ranks that run on it. It uses only GPUs if the machine has any.
ferry::Device device_for_this_rank() {
  MPI_Comm machine{};
  int local_rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);

  std::vector<ferry::Device> devices = ferry::Device::all();
  std::erase_if(devices,
                [](const ferry::Device& device) { return device.is_gpu() != ferry::Device::current().is_gpu(); });
  return devices[local_rank % devices.size()];
}

/// One rank's rows of the plate. Above and below them is a halo row, which holds a copy of the neighbouring rank's
/// edge. The temperature around the plate stays at zero.
class Strip {
public:
  Strip(int rank, int ranks)
      : device_(device_for_this_rank()), above_(rank > 0 ? rank - 1 : MPI_PROC_NULL),
        below_(rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL), first_(rows * rank / ranks),
        height_((rows * (rank + 1) / ranks) - first_), now_(start_of(height_ + 2)), next_(now_.size()) {
    ferry::offload(device_, rows_from(1, height_ + 1), [&](int r, int c) {
      const int y = first_ + r - 1 - 90;
      const int x = c - 120;
      now_[(r * cols) + c] = (x * x) + (y * y) < 30 * 30 ? 100 : 0;
    });
  }

  /// The inner rows need no halo, so they are updated while the edges travel.
  void step() {
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(&now_[start_of(0)], cols, MPI_DOUBLE, above_, 0, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(&now_[start_of(height_ + 1)], cols, MPI_DOUBLE, below_, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&now_[start_of(1)], cols, MPI_DOUBLE, above_, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&now_[start_of(height_)], cols, MPI_DOUBLE, below_, 0, MPI_COMM_WORLD, &requests[3]);
    update(2, height_);
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    update(1, 2);
    update(height_, height_ + 1);
    now_.swap(next_);
  }

  /// Collects the whole plate. Only rank 0 gets the result.
  [[nodiscard]] std::vector<double> gather() const {
    std::vector<double> plate(start_of(rows));
    std::vector<double> part(plate.size());
    std::copy_n(&now_[start_of(1)], start_of(height_), &part[start_of(first_)]);
    MPI_Reduce(part.data(), plate.data(), rows * cols, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    return plate;
  }

  [[nodiscard]] const ferry::Device& device() const { return device_; }

private:
  static std::size_t start_of(int row) { return static_cast<std::size_t>(row) * cols; }
  static ferry::Shape<2> rows_from(int first, int end) { return {ferry::Range{first, end}, ferry::Range{1, cols - 1}}; }

  void update(int first, int end) {
    ferry::offload(device_, rows_from(first, end), [&](int r, int c) {
      const int at = (r * cols) + c;
      next_[at] = now_[at] + (0.2 * (now_[at - cols] + now_[at + cols] + now_[at - 1] + now_[at + 1] - (4 * now_[at])));
    });
  }

  ferry::Device device_;
  int above_, below_, first_, height_;
  std::vector<double> now_, next_;
};

} // namespace

int main(int argc, char** argv) try {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  Strip strip(rank, ranks);
  std::fprintf(stderr, "rank %d of %d on %s\n", rank, ranks, strip.device().name().c_str());
  for (int step = 0; step < steps; ++step)
    strip.step();

  const std::vector<double> plate = strip.gather();
  for (int row = 50; rank == 0 && row < 150; row += 10)
    std::printf("row %3d: %.17g\n", row, plate[(row * cols) + 140]);
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  MPI_Abort(MPI_COMM_WORLD, 1);
}
