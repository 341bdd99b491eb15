#include "bindings/handles.hpp"
#include "pooling/formulas.hpp"
#include "pooling/regions.hpp"

namespace bovw {
namespace {

template <class... Arguments>
auto held(PoolingHandle (*make)(Arguments...)) {
  return [make](Arguments... arguments) { return Handle<Pooling>(make(arguments...)); };
}

SignatureSpec make_spec(const Array<float>& regions, const Handle<Pooling>& pooling,
                        bool normalise) {
  const ConstMatrix edges = rows_of(regions);
  require(edges.rows > 0 && edges.cols == 6, "regions must be an (R, 6) array");
  SignatureSpec spec{{}, pooling.object, normalise};
  for (Index r = 0; r < edges.rows; ++r) {
    const float* e = edges[r];
    spec.regions.push_back({e[0], e[1], e[2], e[3], e[4], e[5]});
  }
  return spec;
}

}  // namespace

void bind_pooling(py::module_ module) {
  py::class_<Handle<Pooling>>(module, "Pooling", py::module_local())
      .def("pool", [](const Handle<Pooling>& pooling, const py::object& matrix) {
        const Csr codes(matrix);
        Array<float> out(pooling->n_blocks() * pooling->length(codes.view().cols));
        without_gil([&] { pool_codes(*pooling, codes.view(), out.mutable_data()); });
        return out;
      });
  py::class_<SignatureSpec>(module, "SignatureSpec", py::module_local()).def(py::init(&make_spec));

  module.def("average", held(average));
  module.def("lp_norm", held(lp_norm));
  module.def("max_exp", held(max_exp));
  module.def("exa_pro", held(exa_pro));
  module.def("gamma_correction", held(gamma_correction));
  module.def("ax_min", held(ax_min));
  module.def("mixed_order", held(mixed_order));
}

}  // namespace bovw
