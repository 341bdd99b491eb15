// Sparse coding (Koniusz et al., eq. 7), optimal over the whole vocabulary:
//
//     minimise  |x - sum_k a_k w_k|^2 + alpha |a|_1   over a >= 0, or over any a if signed.
//
// LARS runs on a few dozen words. The screen then checks the residual against all of them, those
// that break the optimality conditions join, and LARS goes on from where it was. No K x K Gram
// matrix is needed. A signed code is a non-negative one over the words and their negatives.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

class Clusters;

// Codes x / scale. `clusters` may be null.
CoderHandle sparse_coding(ConstMatrix words, std::shared_ptr<const Clusters> clusters, double alpha,
                          double scale, bool is_signed);

}  // namespace bovw
