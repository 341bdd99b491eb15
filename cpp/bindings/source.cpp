#include "extract/source.hpp"

#include "bindings/arrays.hpp"
#include "extract/stored.hpp"

namespace bovw {
namespace {

using OptionalArray = std::optional<Array<float>>;

// Stored features that keep their NumPy arrays alive.
struct ArrayFeatures : StoredFeatures {
  ArrayFeatures(Array<float> descriptors, OptionalArray positions, OptionalArray angles)
      : StoredFeatures(rows_of(descriptors),
                       positions ? std::optional(span_of(*positions)) : std::nullopt,
                       angles ? std::optional(span_of(*angles)) : std::nullopt),
        arrays{descriptors, positions, angles} {}

  OptionalArray arrays[3];
};

py::tuple read_arrays(const FeatureSource& source, const std::optional<Array<Index>>& rows) {
  const Index n = rows ? rows->size() : source.size();
  Array<float> descriptors({n, source.dim()});
  OptionalArray positions, angles;
  if (source.has_positions()) positions = Array<float>({n, Index{2}});
  if (source.has_angles()) angles = Array<float>(n);
  const FeatureTile out{mutable_rows_of(descriptors),
                        positions ? positions->mutable_data() : nullptr,
                        angles ? angles->mutable_data() : nullptr};
  without_gil([&] { rows ? read_rows(source, span_of(*rows), out) : read_all(source, out); });
  return py::make_tuple(descriptors, positions, angles);
}

}  // namespace

void bind_source(py::module_ module) {
  py::class_<FeatureSource>(module, "FeatureSource", py::module_local())
      .def("__len__", &FeatureSource::size)
      .def_property_readonly("dim", &FeatureSource::dim)
      .def_property_readonly("has_positions", &FeatureSource::has_positions)
      .def_property_readonly("has_angles", &FeatureSource::has_angles)
      .def("read", read_arrays, py::arg("rows") = py::none());
  py::class_<ArrayFeatures, FeatureSource>(module, "ArrayFeatures", py::module_local())
      .def(py::init<Array<float>, OptionalArray, OptionalArray>());
}

}  // namespace bovw
