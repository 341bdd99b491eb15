// The Fisher vector of a region's N descriptors (Perronnin, Sanchez and Mensink), from their
// posteriors q. With z = (x - mean_k) / deviation_k,
//
//     u_k = sum q_k z / (N sqrt(weight_k)),    v_k = sum q_k (z^2 - 1) / (N sqrt(2 weight_k)).
//
// All the u come first, then all the v. As in VLFeat, a component of weight under 1e-6 gets zeros.
#pragma once

#include "coding/posteriors.hpp"
#include "pooling/pooling.hpp"

namespace bovw {

// If `improved`, each entry is replaced by its signed square root and the region scaled to unit
// length.
PoolingHandle fisher_pooling(const MixtureView& mixture, bool improved);

}  // namespace bovw
