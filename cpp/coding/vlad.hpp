// VLAD (Jegou et al.): for each word w, the sum of x - w over the descriptors assigned to it.
#pragma once

#include "pooling/pooling.hpp"

namespace bovw {

// Hard assignment, exactly. A few long words are all scored in full, which costs less than
// preparing each descriptor for the screen.
CoderHandle vlad_assignment(ConstMatrix words);

// If `intra_normalise`, each word's sum is scaled to unit length (Arandjelovic and Zisserman), and
// then the region.
PoolingHandle vlad_pooling(ConstMatrix words, bool intra_normalise);

}  // namespace bovw
