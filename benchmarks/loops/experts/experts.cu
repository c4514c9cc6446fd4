// Puts a loop's data on the GPU, and gathers its candidates.
#include "loops/experts/candidates.cuh"
#include "loops/sides.hpp"

namespace loops {
namespace {

Candidates own_candidates(Loop loop, Operands d) {
  using enum Loop;
  switch (loop) {
  case row_sum:
  case softmax:
  case layer_norm:
  case argmax:
  case matvec:
    return row_candidates(loop, d);
  case column_sum:
    return column_candidates(d);
  case spmv:
    return sparse_candidates(d);
  case product:
  case product_nt:
  case dense_layer:
  case min_plus:
  case distances:
    return tile_candidates(loop, d);
  case n_body:
    return n_body_candidates(d);
  case jacobi_2d:
  case stencil_3d:
  case stencil_xy:
    return stencil_candidates(loop, d);
  case atomic_histogram:
  case histogram:
  case weighted_histogram:
    return histogram_candidates(loop, d);
  }
  return {};
}

template <class T> void copy(T* to, const T* from, std::size_t count) {
  if (count > 0)
    check(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault));
}

} // namespace

std::vector<Expert> experts_for(Loop loop, const Inputs& in, const Outputs& out) {
  const auto [m, n, k] = in.size;
  if (m % 4 != 0 || n % 4 != 0 || k % 4 != 0)
    return {};
  const auto owned = std::make_shared<std::vector<DeviceMemory>>();
  const auto room_for = [&]<class T>(const std::vector<T>& array) {
    return static_cast<T*>(owned->emplace_back(allocate(array.size() * sizeof(T))).get());
  };
  const auto upload = [&]<class T>(const std::vector<T>& array) {
    T* device = room_for(array);
    copy(device, array.data(), array.size());
    return device;
  };
  const Operands d{.m = m,
                   .n = n,
                   .k = k,
                   .entries = int(in.indices.size()),
                   .a = upload(in.a),
                   .b = upload(in.b),
                   .c = upload(in.c),
                   .u = upload(in.u),
                   .v = upload(in.v),
                   .starts = upload(in.starts),
                   .indices = upload(in.indices),
                   .bodies = upload(in.bodies),
                   .floats = room_for(out.floats),
                   .doubles = room_for(out.doubles),
                   .ints = room_for(out.ints),
                   .scratch = owned->emplace_back(allocate(scratch_bytes)).get()};

  std::vector<Expert> experts;
  for (const Candidates& family : {own_candidates(loop, d), library_candidates(loop, d)})
    for (const Candidate& candidate : family) {
      const Repeat repeat = [owned, launch = candidate.launch](int repetitions) {
        for (int repetition = 0; repetition < repetitions; ++repetition)
          launch();
        check(cudaGetLastError());
        check(cudaStreamSynchronize(nullptr));
      };
      const auto compute = [d, repeat](Outputs& host) {
        copy(d.floats, host.floats.data(), host.floats.size());
        copy(d.doubles, host.doubles.data(), host.doubles.size());
        copy(d.ints, host.ints.data(), host.ints.size());
        repeat(1);
        copy(host.floats.data(), d.floats, host.floats.size());
        copy(host.doubles.data(), d.doubles, host.doubles.size());
        copy(host.ints.data(), d.ints, host.ints.size());
      };
      experts.push_back({candidate.name, repeat, compute});
    }
  return experts;
}

} // namespace loops
