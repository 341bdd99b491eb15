// Hard assignment (Koniusz et al., eq. 4): 1 at the nearest word, 0 elsewhere.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

CoderHandle hard_assignment(IndexHandle index);

}  // namespace bovw
