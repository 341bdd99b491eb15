#include "encoder/encoder.hpp"

#include "bindings/handles.hpp"

namespace bovw {
namespace {

Encoder make_encoder(const std::vector<Handle<Step>>& handles, const Handle<Coder>& coder) {
  std::vector<StepHandle> steps;
  for (const auto& handle : handles) steps.push_back(handle.object);
  return {std::move(steps), coder.object};
}

bool encode(const Encoder& encoder, const FeatureSource& source,
            const std::vector<const SignatureSpec*>& specs, std::vector<py::array> rows) {
  require(specs.size() == rows.size(), "one output for each signature");
  std::vector<float*> out;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    require(specs[i] && Array<float>::check_(rows[i]) &&
                rows[i].size() == specs[i]->length(encoder.n_words()),
            "an output is not a float32 row of the signature's length");
    out.push_back(static_cast<float*>(rows[i].mutable_data()));
  }
  return without_gil([&] { return encoder.encode(source, specs, out); });
}

}  // namespace

void bind_encoder(py::module_ module) {
  py::class_<Encoder>(module, "Encoder", py::module_local())
      .def(py::init(&make_encoder))
      .def_property_readonly("n_words", &Encoder::n_words)
      .def("length", [](const Encoder& encoder,
                        const SignatureSpec& spec) { return spec.length(encoder.n_words()); })
      .def("encode", encode)
      .def("codes", [](const Encoder& encoder, const FeatureSource& source) {
        return to_csr_parts(without_gil([&] { return encoder.codes(source); }));
      });
  module.def("compress", [](const Array<float>& signature) {
    auto [indices, values] = without_gil([&] { return compress(span_of(signature)); });
    return py::make_tuple(to_array(std::move(indices)), to_array(std::move(values)));
  });
}

}  // namespace bovw
