#include "bindings/arrays.hpp"

namespace bovw {

void bind_extract(py::module_) {}

}  // namespace bovw
