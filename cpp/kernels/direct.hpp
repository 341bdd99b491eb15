// A measure straight from its definition, in one sweep along the rows. This is the fastest way
// when one side has only a few rows, and chi2 suffers no cancellation in it.
#pragma once

#include "kernels/matrix.hpp"

namespace bovw {

// sums[j] = the measure between the one row of `single` and few[j].
void compare_directly(Measure measure, const Signatures& single, const Signatures& few,
                      double* sums);

// A row of the CSR matrix x times a dense vector.
double sparse_dot(const Signatures& x, Index row, const float* dense);

}  // namespace bovw
