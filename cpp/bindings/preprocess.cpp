#include "bindings/handles.hpp"
#include "preprocess/step.hpp"

namespace bovw {

void bind_preprocess(py::module_ module) {
  using Held = Handle<Step>;
  py::class_<Held>(module, "Step", py::module_local())
      .def("apply", [](const Held& step, const Array<float>& descriptors,
                       const std::optional<Array<float>>& positions) {
        const ConstMatrix in = rows_of(descriptors);
        require(!positions || positions->size() == 2 * in.rows, "one position per descriptor");
        Array<float> out({in.rows, step->output_dim(in.cols)});
        without_gil([&] {
          apply_all(*step, in, positions ? positions->data() : nullptr, mutable_rows_of(out));
        });
        return out;
      });
  module.def("projection", [](const Array<float>& mean, const Array<float>& axes) -> Held {
    return projection(span_of(mean), rows_of(axes));
  });
  module.def("unit_length", []() -> Held { return unit_length(); });
  module.def("spatial_coordinates",
             [](double weight) -> Held { return spatial_coordinates(weight); });
}

}  // namespace bovw
