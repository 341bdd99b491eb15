#include "bindings/arrays.hpp"

namespace bovw {

void bind_pooling(py::module_) {}

}  // namespace bovw
