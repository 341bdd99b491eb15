#include "bindings/handles.hpp"
#include "coding/hard.hpp"
#include "coding/lcsa.hpp"
#include "coding/llc.hpp"
#include "coding/signs.hpp"
#include "coding/soft.hpp"
#include "coding/sparse.hpp"
#include "search/index.hpp"

namespace bovw {

void bind_coding(py::module_ module) {
  using Held = Handle<Coder>;
  using Words = const Array<float>&;
  py::class_<Held>(module, "Coder", py::module_local())
      .def("code",
           [](const Held& coder, const Array<float>& x) {
             return to_csr_parts(without_gil([&] { return code_all(*coder, rows_of(x)); }));
           })
      .def("code_densely",
           [](const Held& coder, const Array<float>& x) {
             Array<float> out({rows_of(x).rows, coder->n_words()});
             without_gil([&] { code_all_densely(*coder, rows_of(x), mutable_rows_of(out)); });
             return out;
           })
      .def("quantisation_error",
           [](const Held& coder, Words words, const Array<float>& x) {
             return without_gil(
                 [&] { return quantisation_error(*coder, rows_of(words), rows_of(x)); });
           })
      .def("without_signs", [](const Held& coder, bool apart) -> Held {
        return without_signs(coder.object, apart);
      });

  py::enum_<LlcVariant>(module, "LlcVariant", py::module_local())
      .value("simplex", LlcVariant::kSimplex)
      .value("signed", LlcVariant::kSigned)
      .value("clipped", LlcVariant::kClipped);

  module.def("hard_assignment",
             [](const Handle<WordIndex>& index) -> Held { return hard_assignment(index.object); });
  module.def("lcsa", [](const Handle<WordIndex>& index, Index n_neighbors, double sigma) -> Held {
    return lcsa(index.object, n_neighbors, sigma);
  });
  module.def("llc",
             [](const Handle<WordIndex>& index, Index n_neighbors, LlcVariant variant) -> Held {
               return llc(index.object, n_neighbors, variant);
             });
  module.def("full_llc", [](Words words, double alpha, double sigma) -> Held {
    return full_llc(rows_of(words), alpha, sigma);
  });
  module.def("soft_assignment", [](Words words, double sigma) -> Held {
    return soft_assignment(rows_of(words), sigma);
  });
  module.def("sparse_coding",
             [](Words words, const MaybeHandle<Clusters>& clusters, double alpha, double scale,
                bool is_signed) -> Held {
               return without_gil([&] {
                 return sparse_coding(rows_of(words), or_null(clusters), alpha, scale, is_signed);
               });
             });
}

}  // namespace bovw
