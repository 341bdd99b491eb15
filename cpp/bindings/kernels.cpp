#include <algorithm>

#include "bindings/arrays.hpp"
#include "kernels/matrix.hpp"

namespace bovw {
namespace {

// A float32 array with contiguous rows, or a SciPy CSR matrix, whose columns the kernel checks.
class HeldSignatures {
 public:
  explicit HeldSignatures(const py::object& matrix) {
    if (py::isinstance<py::array_t<float>>(matrix)) {
      hold_dense(matrix.cast<py::array_t<float>>());
    } else {
      hold_csr(matrix);
    }
  }

  const Signatures& view() const { return view_; }

 private:
  template <class T>
  const T* hold(const py::object& source, Index least_size) {
    const Array<T> array(source);
    require(array.size() >= least_size, "malformed CSR matrix");
    held_.push_back(array);
    return array.data();
  }

  void hold_dense(const py::array_t<float>& array) {
    constexpr Index kSize = sizeof(float);
    require(array.ndim() == 2, "expected a 2-D array");
    const bool in_place = array.strides(1) == kSize && array.strides(0) % kSize == 0;
    view_.values = in_place ? array.data() : hold<float>(array, 0);
    view_.rows = array.shape(0);
    view_.cols = array.shape(1);
    view_.stride = in_place ? array.strides(0) / kSize : view_.cols;
  }

  void hold_csr(const py::object& matrix) {
    std::tie(view_.rows, view_.cols) = matrix.attr("shape").cast<std::pair<Index, Index>>();
    const Index* offsets = view_.offsets = hold<Index>(matrix.attr("indptr"), view_.rows + 1);
    require(offsets[0] == 0 && std::is_sorted(offsets, offsets + view_.rows + 1),
            "malformed CSR matrix");
    view_.values = hold<float>(matrix.attr("data"), offsets[view_.rows]);
    const py::object columns = matrix.attr("indices");
    if (py::isinstance<py::array_t<std::int32_t>>(columns)) {
      view_.columns32 = hold<std::int32_t>(columns, offsets[view_.rows]);
    } else {
      view_.columns64 = hold<std::int64_t>(columns, offsets[view_.rows]);
    }
  }

  std::vector<py::object> held_;
  Signatures view_;
};

}  // namespace

void bind_kernels(py::module_ module) {
  for (const auto& named : {std::pair{"linear", Measure::linear},
                            {"intersection", Measure::intersection},
                            {"chi2", Measure::chi2}}) {
    module.def(named.first,
               [measure = named.second](const py::object& x, const py::object& y, float limit) {
                 const HeldSignatures left(x);
                 const auto right = y.is_none() ? std::nullopt : std::optional<HeldSignatures>(y);
                 const auto other = right ? std::optional(right->view()) : std::nullopt;
                 Array<float> result({left.view().rows, other.value_or(left.view()).rows});
                 const Matrix out = mutable_rows_of(result);
                 without_gil([&] { kernel_matrix(measure, left.view(), other, limit, out); });
                 return result;
               });
  }
}

}  // namespace bovw
