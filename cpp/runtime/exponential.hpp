// A vector exponential for weights that are then normalised.
#pragma once

#include "runtime/intrinsics.hpp"

namespace bovw {

inline constexpr double kLog2E = 1.4426950408889634;

// 2^t for t < 127, to a relative 3e-7. It is exactly zero for t <= -80, so that no later product is
// denormal, which would cost a hundred cycles on many CPUs.
BOVW_INLINE Floats power_of_two(const Floats& t) {
  constexpr float kRounder = 0x1.8p23f + 127;  // leaves round(t) + 127 in the lowest bits
  const Floats bounded = t.max(broadcast(-80));
  const Floats rounded = bounded + kRounder;
  const Floats f = bounded - (rounded - kRounder);
  const Floats series =
      ((((1.32647272e-3f * f + 9.67151265e-3f) * f + 5.55073374e-2f) * f + 2.40222421e-1f) * f +
       6.93146978e-1f) *
          f +
      1.0f;
  return series * shift_to_exponent(rounded) - 0x1p-80f;
}

}  // namespace bovw
