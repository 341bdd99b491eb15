#include "bindings/arrays.hpp"
#include "vocabulary/kmeans.hpp"

namespace bovw {

void bind_vocabulary(py::module_ module) {
  module.def(
      "kmeans", [](const Array<float>& x, Index n_words, Index max_rounds, std::uint64_t seed) {
        auto result = without_gil([&] { return kmeans(rows_of(x), n_words, max_rounds, seed); });
        return py::make_tuple(to_array(std::move(result.words)).reshape({n_words, Index{-1}}),
                              result.rounds);
      });
  module.def("count_distinct", [](const Array<float>& x, Index limit) {
    return without_gil([&] { return count_distinct(rows_of(x), limit); });
  });
}

}  // namespace bovw
