// NumPy arrays to plain views and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <utility>
#include <vector>

#include "runtime/view.hpp"

namespace bovw {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Rows<const T> rows_of(const Array<T>& array) {
  require(array.ndim() == 2, "expected a 2-D array");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
Rows<T> mutable_rows_of(Array<T>& array) {
  require(array.ndim() == 2, "expected a 2-D array");
  return {array.mutable_data(), array.shape(0), array.shape(1)};
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Hands a vector's memory to NumPy without a copy.
template <class Vector>
Array<typename Vector::value_type> to_array(Vector vector) {
  auto owned = std::make_unique<Vector>(std::move(vector));
  py::capsule owner(owned.get(), [](void* held) { delete static_cast<Vector*>(held); });
  const Vector* held = owned.release();
  return Array<typename Vector::value_type>(held->size(), held->data(), owner);
}

// A SciPy CSR matrix, checked so that no index can leave it. It keeps its arrays alive.
class Csr {
 public:
  explicit Csr(const py::object& matrix)
      : offsets_(matrix.attr("indptr")),
        columns_(matrix.attr("indices")),
        values_(matrix.attr("data")) {
    const auto [rows, cols] = matrix.attr("shape").cast<std::pair<Index, Index>>();
    view_ = {offsets_.data(), columns_.data(), values_.data(), rows, cols};
    require(offsets_.size() == rows + 1 && view_.offsets[0] == 0, "malformed CSR matrix");
    const Index entries = view_.offsets[rows];
    bool valid = entries <= columns_.size() && entries <= values_.size();
    for (Index i = 0; i < rows; ++i) valid &= view_.offsets[i] <= view_.offsets[i + 1];
    require(valid, "malformed CSR matrix");
    for (Index i = 0; i < entries; ++i) valid &= view_.columns[i] >= 0 && view_.columns[i] < cols;
    require(valid, "a CSR matrix has a column out of range");
  }

  const SparseRows& view() const { return view_; }

 private:
  Array<Index> offsets_;
  Array<std::int32_t> columns_;
  Array<float> values_;
  SparseRows view_;
};

// Runs a kernel with the GIL released. Take the views first.
template <class Kernel>
auto without_gil(const Kernel& kernel) {
  py::gil_scoped_release release;
  return kernel();
}

}  // namespace bovw
