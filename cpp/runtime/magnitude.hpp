// The one pass over input that validation needs.
#pragma once

#include <span>

namespace bovw {

// max |value|; not finite if any value is not.
float largest_magnitude(std::span<const float> values);

}  // namespace bovw
