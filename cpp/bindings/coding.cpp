#include "bindings/arrays.hpp"

namespace bovw {

void bind_coding(py::module_) {}

}  // namespace bovw
