#include "bindings/arrays.hpp"

namespace bovw {

void bind_kernels(py::module_) {}

}  // namespace bovw
