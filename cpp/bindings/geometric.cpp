#include "pooling/geometric.hpp"

#include "bindings/arrays.hpp"

namespace bovw {

void bind_geometric(py::module_ module) {
  py::class_<ImageCodes>(module, "ImageCodes", py::module_local())
      .def(py::init([](const py::object& matrix, const Array<float>& places, bool for_maxima) {
        const Csr codes(matrix);
        const ConstMatrix place_rows = rows_of(places);
        return without_gil([&] { return ImageCodes(codes.view(), place_rows, for_maxima); });
      }))
      .def("scale", &ImageCodes::scale);

  for (const auto& named :
       {std::pair{"pool_columns", &pool_columns}, {"score_columns", &score_columns}}) {
    module.def(named.first,
               [product = named.second](const std::vector<const ImageCodes*>& images,
                                        const Array<float>& regions, Index blocks, bool max_pooling,
                                        const Array<float>& weights, Index length) {
                 const GeometricForm form{rows_of(regions), blocks, max_pooling};
                 const ConstMatrix weight_rows = rows_of(weights);
                 const Index n = std::ssize(images);
                 Array<float> result({weight_rows.rows, n, length});
                 const Matrix out{result.mutable_data(), weight_rows.rows * n, length};
                 if (result.size() > 0)
                   without_gil([&] { product(images, form, weight_rows, out); });
                 return result;
               });
  }
}

}  // namespace bovw
