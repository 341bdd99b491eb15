#include <pybind11/pybind11.h>

namespace bovw {
void bind_runtime(pybind11::module_ module);
void bind_source(pybind11::module_ module);
void bind_extract(pybind11::module_ module);
void bind_preprocess(pybind11::module_ module);
void bind_vocabulary(pybind11::module_ module);
void bind_search(pybind11::module_ module);
void bind_coding(pybind11::module_ module);
void bind_pooling(pybind11::module_ module);
void bind_encoder(pybind11::module_ module);
void bind_mixture(pybind11::module_ module);
void bind_geometric(pybind11::module_ module);
void bind_kernels(pybind11::module_ module);
}  // namespace bovw

PYBIND11_MODULE(BOVW_MODULE, module) {
  bovw::bind_runtime(module.def_submodule("runtime"));
  bovw::bind_source(module.def_submodule("source"));
  bovw::bind_extract(module.def_submodule("extract"));
  bovw::bind_preprocess(module.def_submodule("preprocess"));
  bovw::bind_vocabulary(module.def_submodule("vocabulary"));
  bovw::bind_search(module.def_submodule("search"));
  bovw::bind_coding(module.def_submodule("coding"));
  bovw::bind_pooling(module.def_submodule("pooling"));
  bovw::bind_encoder(module.def_submodule("encoder"));
  bovw::bind_mixture(module.def_submodule("mixture"));
  bovw::bind_geometric(module.def_submodule("geometric"));
  bovw::bind_kernels(module.def_submodule("kernels"));
}
