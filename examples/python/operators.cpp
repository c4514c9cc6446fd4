// A Python extension. Its functions take NumPy's arrays, which Ferry copies, and PyTorch's or CuPy's tensors, which
// they use in place and on the caller's stream.
#include "argument.hpp"

#include <ferry/ferry.hpp>

#include <cmath>

namespace {

using Rows = ferry::TensorView<float, 2>;
using ConstRows = ferry::TensorView<const float, 2>;

/// The work goes to the device and the stream of the result.
ferry::StreamScope scope_for(const Argument& out) {
  const std::optional<ferry::Device> device = ferry::device_of(out.tensor);
  return {device ? *device : ferry::Device::current(), out.stream};
}

void normalise(std::int64_t row, ConstRows x, ferry::TensorView<const float, 1> weights, Rows out) {
  float squares = 0;
  for (std::int64_t column = 0; column < x.extent(1); ++column)
    squares += x(row, column) * x(row, column);
  const float scale = 1 / std::sqrt((squares / static_cast<float>(x.extent(1))) + 1e-6F);
  for (std::int64_t column = 0; column < x.extent(1); ++column)
    out(row, column) = x(row, column) * scale * weights(column);
}

void rms_norm(py::handle x, py::handle weights, py::handle out) {
  const std::array<Argument, 3> given = {{{x, false}, {weights, false}, {out, true}}};
  const ferry::StreamScope scope = scope_for(given[2]);
  const auto rows = ferry::lend<const float, 2>(given[0].tensor);
  ferry::offload<normalise>(rows.get().extent(0), rows, ferry::lend<const float, 1>(given[1].tensor),
                            ferry::lend<float, 2>(given[2].tensor));
}

void copy_cell(std::int64_t row, std::int64_t column, ConstRows x, ferry::TensorView<const std::int64_t, 1> places,
               Rows out) {
  out(places(row), column) = x(row, column);
}

void scatter_rows(py::handle x, py::handle places, py::handle out) {
  const std::array<Argument, 3> given = {{{x, false}, {places, false}, {out, true}}};
  const ferry::StreamScope scope = scope_for(given[2]);
  const auto rows = ferry::lend<const float, 2>(given[0].tensor);
  ferry::offload<copy_cell>(rows.get().shape(), rows, ferry::lend<const std::int64_t, 1>(given[1].tensor),
                            ferry::lend<float, 2>(given[2].tensor));
}

} // namespace

PYBIND11_MODULE(operators, module) {
  py::register_exception<ferry::Error>(module, "Error", PyExc_RuntimeError);
  module.def("rms_norm", rms_norm, "Divides each row of x by its root mean square, and multiplies it by the weights.");
  module.def("scatter_rows", scatter_rows, "Copies row r of x to row places[r] of out. The places must be distinct.");
}
