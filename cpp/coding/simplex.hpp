// The point of the words' convex hull nearest to x: minimise |sum_k a_k z_k|^2 with z_k = w_k - x,
// over a >= 0 with sum a = 1.
//
// That a is b / sum b for the b >= 0 that minimises |sum_k b_k z_k|^2 + (1 - sum b)^2, a
// non-negative least squares problem. A few words make it too small for a vector, so each lane
// takes a descriptor: solve on a guessed support, exchange the words that break the optimality
// conditions, and repeat. A lane that is ill-conditioned or does not settle goes to LARS, which
// always ends.
#pragma once

#include "search/table.hpp"

namespace bovw {

// Row i of `values` comes in holding the squared distances to words[i], nearest first.
void solve_on_simplex(const WordTable& table, Rows<const WordId> words, Matrix values);

}  // namespace bovw
