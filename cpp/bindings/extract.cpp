#include "bindings/arrays.hpp"
#include "extract/dense_color.hpp"
#include "extract/dense_sift.hpp"
#include "extract/render.hpp"

namespace bovw {
namespace {

template <class Sample>
Pixels<Sample> image_of(const Array<Sample>& pixels) {
  require(pixels.ndim() == 2 || pixels.ndim() == 3, "expected a 2-D or a 3-D image");
  return {pixels.data(), pixels.shape(0), pixels.shape(1),
          pixels.ndim() == 3 ? pixels.shape(2) : 1};
}

template <class Sample>
Array<float> rendered(const Array<Sample>& pixels, Index width, Index height, bool grey) {
  const Pixels<Sample> image = image_of(pixels);
  const Index depth = grey ? 1 : image.depth;
  Array<float> out(depth == 1 ? std::vector{height, width} : std::vector{height, width, depth});
  const Matrix rows{out.mutable_data(), height, width * depth};
  without_gil([&] { render(image, depth, rows); });
  return out;
}

template <class Options>
py::class_<Options> bind_dense(py::module_ module, const char* name,
                               std::unique_ptr<FeatureSource> (*source)(const Image&,
                                                                        const Options&),
                               Index (*bytes)(const Image&, const Options&)) {
  return py::class_<Options>(module, name, py::module_local())
      .def("source",
           [source](const Options& options, const Array<float>& pixels) {
             const Image image = image_of(pixels);
             return without_gil([&] { return source(image, options); });
           })
      .def("bytes_needed", [bytes](const Options& options, const Array<float>& pixels) {
        return bytes(image_of(pixels), options);
      });
}

}  // namespace

void bind_extract(py::module_ module) {
  module.def("render_bytes", rendered<std::uint8_t>);
  module.def("render_floats", rendered<float>);
  bind_dense<SiftOptions>(module, "DenseSift", dense_sift, dense_sift_bytes)
      .def(py::init<std::vector<Index>, std::vector<Index>, Index, double, float, bool, bool>(),
           py::arg("bin_sizes"), py::arg("steps"), py::arg("dim"), py::arg("smoothing"),
           py::arg("contrast_threshold"), py::arg("root"), py::arg("rotation_invariant"));
  bind_dense<ColorOptions>(module, "DenseColor", dense_color, dense_color_bytes)
      .def(py::init<std::vector<Index>, std::vector<Index>>());
}

}  // namespace bovw
