#include "bindings/arrays.hpp"

namespace bovw {

void bind_search(py::module_) {}

}  // namespace bovw
