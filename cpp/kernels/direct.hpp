// A measure straight from its definition, in one sweep along the rows. This is the fastest way
// when one side has only a few rows, and chi2 suffers no cancellation in it.
#pragma once

#include "kernels/matrix.hpp"

namespace bovw {

inline constexpr Index kFewRows = 4;

// sums[i * few.rows + j] = the measure between x[i] and few[j], of which there are up to kFewRows.
void compare_directly(Measure measure, const Signatures& x, const Signatures& few, double* sums);

// A row of the CSR matrix x times a dense vector.
double sparse_dot(const Signatures& x, Index row, const float* dense);

}  // namespace bovw
