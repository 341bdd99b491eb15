#include "bindings/arrays.hpp"

namespace bovw {

void bind_vocabulary(py::module_) {}

}  // namespace bovw
