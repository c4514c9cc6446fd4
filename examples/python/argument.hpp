// Describes a Python object's elements as a DLPack tensor, without a copy.
#pragma once

#include <dlpack/dlpack.h>
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

/// It takes NumPy's arrays through the buffer protocol, PyTorch's tensors through DLPack's table of C functions, and
/// any others, such as CuPy's, through `__dlpack__`.
class Argument {
public:
  Argument(py::handle object, bool is_written) {
    static const py::handle table_name = py::str("__dlpack_c_exchange_api__").release();
    if (PyObject_CheckBuffer(object.ptr()) != 0 && !py::hasattr(object, "__cuda_array_interface__"))
      from_buffer(py::reinterpret_borrow<py::buffer>(object).request(is_written));
    else if (const py::object table = py::getattr(py::type::handle_of(object), table_name, py::none());
             !table.is_none())
      from_table(*py::reinterpret_borrow<py::capsule>(table).get_pointer<Table>(), object);
    else
      from_capsule(object);
  }

  DLTensor tensor{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
  void* stream = nullptr; ///< The one on which the tensor's library now queues its work.

private:
  /// `DLPackExchangeAPI`, which headers before version 1.2 lack.
  struct Table {
    std::uint32_t major, minor;
    std::array<void*, 4> unused;
    int (*describe)(void* object, DLTensor* tensor);
    int (*current_stream)(DLDeviceType type, std::int32_t device, void** stream);
  };

  void from_table(const Table& table, py::handle object) {
    if (table.major != 1 || table.describe == nullptr)
      return from_capsule(object);
    if (table.describe(object.ptr(), &tensor) != 0 ||
        (tensor.device.device_type == kDLCUDA && table.current_stream(kDLCUDA, tensor.device.device_id, &stream) != 0))
      throw py::error_already_set();
  }

  void from_capsule(py::handle object) {
    constexpr std::uintptr_t default_stream = 1;
    if (py::hasattr(object, "__cuda_array_interface__")) {
      const py::object own = object.attr("__cuda_array_interface__").attr("get")("stream");
      const auto number = own.is_none() ? default_stream : own.cast<std::uintptr_t>();
      stream = reinterpret_cast<void*>(number);
      owner_ = object.attr("__dlpack__")(py::arg("stream") = number);
    } else {
      owner_ = object.attr("__dlpack__")();
    }
    tensor = py::reinterpret_borrow<py::capsule>(owner_).get_pointer<DLManagedTensor>()->dl_tensor;
  }

  void from_buffer(py::buffer_info buffer) {
    for (py::ssize_t& stride : buffer.strides) {
      if (stride % buffer.itemsize != 0)
        throw py::value_error("the array's strides are not multiples of its elements' size");
      stride /= buffer.itemsize;
    }
    const auto is_one_of = [&](std::string_view letters) {
      return buffer.format.size() == 1 && letters.find(buffer.format[0]) != std::string_view::npos;
    };
    if (!is_one_of("efdbhilq"))
      throw py::type_error("the array's elements have the format '" + buffer.format + "'");
    buffer_ = std::move(buffer);
    tensor = {.data = buffer_.ptr,
              .device = {kDLCPU, 0},
              .ndim = static_cast<int>(buffer_.ndim),
              .dtype = {static_cast<std::uint8_t>(buffer_.format.find_first_of("efd") == 0 ? kDLFloat : kDLInt),
                        static_cast<std::uint8_t>(8 * buffer_.itemsize), 1},
              .shape = buffer_.shape.data(),
              .strides = buffer_.strides.data(),
              .byte_offset = 0};
  }

  py::object owner_;
  py::buffer_info buffer_;
};
