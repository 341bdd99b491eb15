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

// Room for the positions and angles of n features, if the source has them.
struct Places {
  Places(const FeatureSource& source, Index n) {
    if (source.has_positions()) positions = Array<float>({n, Index{2}});
    if (source.has_angles()) angles = Array<float>(n);
  }
  static float* data(OptionalArray& array) { return array ? array->mutable_data() : nullptr; }

  OptionalArray positions, angles;
};

py::tuple read_arrays(const FeatureSource& source, const std::optional<Array<Index>>& rows) {
  const Index n = rows ? rows->size() : source.size();
  Array<float> descriptors({n, source.dim()});
  Places places(source, n);
  const FeatureTile out{mutable_rows_of(descriptors), Places::data(places.positions),
                        Places::data(places.angles)};
  without_gil([&] { rows ? read_rows(source, span_of(*rows), out) : read_all(source, out); });
  return py::make_tuple(descriptors, places.positions, places.angles);
}

py::tuple read_only_places(const FeatureSource& source) {
  Places places(source, source.size());
  without_gil(
      [&] { read_places(source, Places::data(places.positions), Places::data(places.angles)); });
  return py::make_tuple(places.positions, places.angles);
}

}  // namespace

void bind_source(py::module_ module) {
  py::class_<FeatureSource>(module, "FeatureSource", py::module_local())
      .def("__len__", &FeatureSource::size)
      .def_property_readonly("dim", &FeatureSource::dim)
      .def_property_readonly("has_positions", &FeatureSource::has_positions)
      .def_property_readonly("has_angles", &FeatureSource::has_angles)
      .def("places", read_only_places)
      .def("read", read_arrays, py::arg("rows") = py::none());
  py::class_<ArrayFeatures, FeatureSource>(module, "ArrayFeatures", py::module_local())
      .def(py::init<Array<float>, OptionalArray, OptionalArray>());
}

}  // namespace bovw
