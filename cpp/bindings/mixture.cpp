#include "vocabulary/mixture.hpp"

#include "bindings/handles.hpp"
#include "coding/fisher.hpp"
#include "coding/vlad.hpp"

namespace bovw {
namespace {

using Values = const Array<float>&;

MixtureView view_of(Values means, Values variances, Values weights) {
  return {rows_of(means), rows_of(variances), span_of(weights)};
}

py::tuple fit(Values x, Values words, double floor, Index max_rounds, double tolerance) {
  Mixture mixture = without_gil(
      [&] { return fit_mixture(rows_of(x), rows_of(words), floor, max_rounds, tolerance); });
  const std::vector<Index> shape{words.shape(0), words.shape(1)};
  return py::make_tuple(to_array(std::move(mixture.means)).reshape(shape),
                        to_array(std::move(mixture.variances)).reshape(shape),
                        to_array(std::move(mixture.weights)), mixture.rounds);
}

}  // namespace

void bind_mixture(py::module_ module) {
  module.def("fit_mixture", fit);
  module.def("mean_log_likelihood", [](Values means, Values variances, Values weights, Values x) {
    return without_gil(
        [&] { return mean_log_likelihood(view_of(means, variances, weights), rows_of(x)); });
  });
  module.def("posteriors", [](Values means, Values variances, Values weights) {
    return Handle<Coder>(std::make_shared<Posteriors>(view_of(means, variances, weights)));
  });
  module.def("fisher_pooling", [](Values means, Values variances, Values weights, bool improved) {
    return Handle<Pooling>(fisher_pooling(view_of(means, variances, weights), improved));
  });
  module.def("vlad_assignment", [](Values words) {
    return Handle<Coder>(without_gil([&] { return vlad_assignment(rows_of(words)); }));
  });
  module.def("vlad_pooling", [](Values words, bool intra_normalise) {
    return Handle<Pooling>(vlad_pooling(rows_of(words), intra_normalise));
  });
}

}  // namespace bovw
