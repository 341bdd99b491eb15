#include "bindings/arrays.hpp"
#include "extract/dense_sift.hpp"

namespace bovw {
namespace {

Image image_of(const Array<float>& pixels) {
  require(pixels.ndim() == 2 || pixels.ndim() == 3, "expected a 2-D or a 3-D image");
  return {pixels.data(), pixels.shape(0), pixels.shape(1),
          pixels.ndim() == 3 ? pixels.shape(2) : 1};
}

}  // namespace

void bind_extract(py::module_ module) {
  py::class_<SiftOptions>(module, "DenseSift", py::module_local())
      .def(py::init<std::vector<Index>, std::vector<Index>, Index, double, float, bool, bool>(),
           py::arg("bin_sizes"), py::arg("steps"), py::arg("dim"), py::arg("smoothing"),
           py::arg("contrast_threshold"), py::arg("root"), py::arg("rotation_invariant"))
      .def("source",
           [](const SiftOptions& options, const Array<float>& pixels) {
             const Image image = image_of(pixels);
             return without_gil([&] { return dense_sift(image, options); });
           })
      .def("bytes_needed", [](const SiftOptions& options, const Array<float>& pixels) {
        return dense_sift_bytes(image_of(pixels), options);
      });
}

}  // namespace bovw
