// One vector of floats at this build's instruction set, and the operations on it that Eigen's
// arrays lack. Kernels are written once against these names. Never include this from bindings/.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "runtime/view.hpp"

#if defined(_MSC_VER)
#define BOVW_INLINE __forceinline
#define BOVW_UNROLL
#else
#define BOVW_INLINE inline __attribute__((always_inline))
#define BOVW_UNROLL _Pragma("GCC unroll 16")
#endif

namespace bovw {

#if defined(EIGEN_VECTORIZE_AVX512)
inline constexpr int kLanes = 16;
#elif defined(EIGEN_VECTORIZE_AVX2)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats = Eigen::Array<float, kLanes, 1>;

BOVW_INLINE Floats load(const float* from) { return Eigen::Map<const Floats>(from); }
BOVW_INLINE void store(float* to, const Floats& value) { Eigen::Map<Floats>{to} = value; }
BOVW_INLINE Floats broadcast(float value) { return Floats::Constant(value); }

BOVW_INLINE float dot(const float* a, const float* b, Index n) {
  Floats sums = broadcast(0), other_sums = broadcast(0);
  Index i = 0;
  for (; i + 2 * kLanes <= n; i += 2 * kLanes) {
    sums += load(a + i) * load(b + i);
    other_sums += load(a + i + kLanes) * load(b + i + kLanes);
  }
  if (i + kLanes <= n) sums += load(a + i) * load(b + i), i += kLanes;
  float sum = (sums + other_sums).sum();
  for (; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

BOVW_INLINE void prefetch(const float* values, Index n) {
  for (Index i = 0; i < n; i += 16) Eigen::internal::prefetch(values + i);
}

// n elements as an Eigen array, for whole-row expressions.
template <class T>
BOVW_INLINE auto array(T* data, Index n) {
  using Plain = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(data, n);
}

// A view as an Eigen matrix.
template <class T>
BOVW_INLINE auto matrix(Rows<T> view) {
  using Plain =
      Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, 0,
                    Eigen::OuterStride<>>(view.data, view.rows, view.cols,
                                          Eigen::OuterStride<>(view.stride));
}

}  // namespace bovw
