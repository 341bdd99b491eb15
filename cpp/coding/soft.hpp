// Soft assignment (Koniusz et al., eq. 6): over all words,
//
//     code_k = exp(-d_k^2 / 2 sigma^2) / sum_j exp(-d_j^2 / 2 sigma^2).
//
// The codes are dense, so tiles are small enough to be pooled while still in cache.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

CoderHandle soft_assignment(ConstMatrix words, double sigma);

}  // namespace bovw
