// What each measure adds up. `direct` is the definition. The tiles instead `prepare` each value
// once, and `add` two terms at a time, which are zero wherever x is.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/matrix.hpp"
#include "runtime/simd.hpp"

namespace bovw {

struct Products {
  static BOVW_INLINE Floats direct(const Floats& x, const Floats& y) { return x * y; }
  static constexpr float kPreparedZero = 0;
  static void prepare(float*, Index) {}
  static BOVW_INLINE void add(Floats& sum, const Floats& x0, const Floats& y0, const Floats& x1,
                              const Floats& y1) {
    sum += x0 * y0;
    sum += x1 * y1;
  }
};

struct Minima {
  static BOVW_INLINE Floats direct(const Floats& x, const Floats& y) { return x.min(y); }
  static constexpr float kPreparedZero = 0;
  static void prepare(float*, Index) {}
  static BOVW_INLINE void add(Floats& sum, const Floats& x0, const Floats& y0, const Floats& x1,
                              const Floats& y1) {
    sum += y0.min(x0) + y1.min(x1);
  }
};

// The tiles sum x y / (x + y) = 1 / (1/x + 1/y), and 1/s + 1/t = (s + t) / (s t) is one division.
struct Fractions {
  // Smaller values count as this one, which keeps s t finite.
  static constexpr float kFloor = 0x1p-62f;
  static constexpr float kPreparedZero = 1 / kFloor;

  static BOVW_INLINE Floats direct(const Floats& x, const Floats& y) {
    const Floats difference = x - y;
    return difference * (difference / (x + y).max(std::numeric_limits<float>::min()));
  }
  static void prepare(float* values, Index n) {
    array(values, n) = array(values, n).max(kFloor).inverse();
  }
  static BOVW_INLINE void add(Floats& sum, const Floats& x0, const Floats& y0, const Floats& x1,
                              const Floats& y1) {
    const Floats s = x0 + y0, t = x1 + y1;
    sum += (s + t) / (s * t);
  }
};

template <class Visit>
auto with_terms(Measure measure, const Visit& visit) {
  if (measure == Measure::linear) return visit(Products{});
  if (measure == Measure::intersection) return visit(Minima{});
  return visit(Fractions{});
}

}  // namespace bovw
