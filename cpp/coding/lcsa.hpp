// Locality-constrained soft assignment (Koniusz et al., eq. 10): over the l nearest words,
//
//     code_k = exp(-d_k^2 / 2 sigma^2) / sum_j exp(-d_j^2 / 2 sigma^2).
//
// The least d^2 is subtracted first, so a tiny sigma gives hard assignment and never 0 / 0.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

CoderHandle lcsa(IndexHandle index, Index n_neighbors, double sigma);

}  // namespace bovw
