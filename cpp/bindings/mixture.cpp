#include "bindings/arrays.hpp"

namespace bovw {

void bind_mixture(py::module_) {}

}  // namespace bovw
