#include "bindings/arrays.hpp"

namespace bovw {

void bind_geometric(py::module_) {}

}  // namespace bovw
