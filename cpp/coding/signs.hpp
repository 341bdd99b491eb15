// Poolings take non-negative codes. These wrap a signed coder to give them.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

// With `apart`, there are 2K words: the positive parts, then the negative ones. Otherwise,
// magnitudes.
CoderHandle without_signs(CoderHandle coder, bool apart);

}  // namespace bovw
