#include "bindings/arrays.hpp"

namespace bovw {

void bind_encoder(py::module_) {}

}  // namespace bovw
