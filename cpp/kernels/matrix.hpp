// Kernel matrices: out[i][j] = sum over d of f(x[i][d], y[j][d]), where f(x, y) is
//
//   linear        x y
//   intersection  min(x, y)
//   chi2          (x - y)^2 / (x + y)  =  x + y - 4 x y / (x + y)
//
// Apart from the row sums in chi2, every term vanishes with x. So only the non-zeros of one side
// are visited, each against a vector of rows of the other, however the two are stored.
#pragma once

#include <optional>

#include "kernels/signatures.hpp"

namespace bovw {

enum class Measure { linear, intersection, chi2 };

// Without `y`, x meets itself and `out` is exactly symmetric. Throws std::invalid_argument for a
// value that is not finite, is larger than `limit`, or is negative where the measure forbids it.
void kernel_matrix(Measure measure, Signatures x, std::optional<Signatures> y, float limit,
                   Matrix out);

}  // namespace bovw
