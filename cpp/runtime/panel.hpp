// The inner loop of every dense matrix product: a few rows against a packed panel of vectors.
//
// 6 rows by 2 vectors is 12 sums, which with 3 operands fills the 16 registers.
#pragma once

#include "runtime/simd.hpp"

namespace bovw {

inline constexpr Index kPanelWidth = 2 * kLanes;
inline constexpr int kPanelRows = 6;

// GCC sees no effect in a function that only prefetches, such as Eigen's, and drops any call to it
// that it has not inlined early.
BOVW_INLINE void prefetch(const float* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#else
  Eigen::internal::prefetch(address);
#endif
}

// out[r][k] = rows[r] . vector k, for the first Count rows. `panel` is [dimension][vector].
// At dimension d, the address ahead(d) is prefetched.
template <int Count, class Ahead = std::nullptr_t>
BOVW_INLINE void multiply_panel(const ConstMatrix& rows, const float* panel, float* out,
                                Index out_stride, const Ahead& ahead = nullptr) {
  Floats sums[Count][2];
  BOVW_UNROLL
  for (int r = 0; r < Count; ++r) sums[r][0] = sums[r][1] = broadcast(0);
  for (Index d = 0; d < rows.cols; ++d, panel += kPanelWidth) {
    if constexpr (!std::is_null_pointer_v<Ahead>) prefetch(ahead(d));
    const Floats left = load(panel), right = load(panel + kLanes);
    BOVW_UNROLL
    for (int r = 0; r < Count; ++r) {
      const Floats value = broadcast(rows[r][d]);
      sums[r][0] += value * left;
      sums[r][1] += value * right;
    }
  }
  BOVW_UNROLL
  for (int r = 0; r < Count; ++r) {
    store(out + r * out_stride, sums[r][0]);
    store(out + r * out_stride + kLanes, sums[r][1]);
  }
}

}  // namespace bovw
