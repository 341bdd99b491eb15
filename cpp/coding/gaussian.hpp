// The Gaussian kernel that the two soft assignments share.
#pragma once

#include <algorithm>

#include "runtime/exponential.hpp"

namespace bovw {

// exp(-d^2 / 2 sigma^2) = 2^(-d^2 rate). The rate is finite and positive for any sigma, so that its
// product with a zero or an infinite gap is never NaN.
inline float gaussian_rate(double sigma) {
  require(sigma > 0, "sigma must be positive");
  return static_cast<float>(std::clamp(kLog2E / (2 * sigma * sigma), 1e-37, 1e37));
}

}  // namespace bovw
