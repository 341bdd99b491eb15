#include "bindings/handles.hpp"
#include "search/nearest.hpp"

namespace bovw {

void bind_search(py::module_ module) {
  py::class_<Handle<Clusters>>(module, "Clusters", py::module_local())
      .def(py::init([](const Array<float>& words, const Array<float>& parents, Index dilation) {
        return Handle<Clusters>(without_gil([&] {
          return std::make_shared<Clusters>(rows_of(words), rows_of(parents), dilation);
        }));
      }));
  py::class_<Handle<WordIndex>>(module, "WordIndex", py::module_local())
      .def(py::init([](const Array<float>& words, const MaybeHandle<Clusters>& clusters) {
        return Handle<WordIndex>(without_gil(
            [&] { return std::make_shared<WordIndex>(rows_of(words), or_null(clusters)); }));
      }))
      .def("nearest", [](const Handle<WordIndex>& index, const Array<float>& descriptors, Index l) {
        require(l > 0 && l <= index->list_size(), "more neighbours than words");
        const ConstMatrix x = rows_of(descriptors);
        Array<WordId> words({x.rows, l});
        Array<float> distances({x.rows, l});
        without_gil(
            [&] { find_nearest(*index, x, mutable_rows_of(words), mutable_rows_of(distances)); });
        return py::make_tuple(distances, words);
      });
}

}  // namespace bovw
