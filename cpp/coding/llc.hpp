// Locality-constrained linear coding (Koniusz et al., eq. 9): over the l nearest words,
//
//     minimise  |x - sum_k a_k w_k|^2   subject to  sum_k a_k = 1  (and a >= 0 on the simplex).
//
// With z_k = w_k - x the objective is a' C a, C = Z Z'. Without the sign constraint, a is C^-1 1
// scaled to sum to 1. With it, see simplex.hpp.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

enum class LlcVariant {
  kSimplex,
  kSigned,
  kClipped,  // the signed code with its negative entries set to zero (the paper's footnote 1)
};

CoderHandle llc(IndexHandle index, Index n_neighbors, LlcVariant variant);

// Eq. 8, over all words: the objective gains alpha sum_k (a_k exp(d_k / sigma))^2. It costs K D^2.
CoderHandle full_llc(ConstMatrix words, double alpha, double sigma);

}  // namespace bovw
