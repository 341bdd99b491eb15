// The branch-free vector operations of dense SIFT that Eigen has for packets but not for arrays.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/simd.hpp"

namespace bovw::lanes {

using Packet = Eigen::internal::find_best_packet<float, kLanes>::type;
static_assert(sizeof(Packet) == sizeof(Floats), "dense SIFT needs a vector instruction set");

BOVW_INLINE Packet packet(const Floats& value) {
  return Eigen::internal::ploadu<Packet>(value.data());
}

BOVW_INLINE Floats floats(const Packet& value) {
  Floats result;
  Eigen::internal::pstoreu(result.data(), value);
  return result;
}

// A mask: all bits set in the lanes where a < b.
BOVW_INLINE Floats less(const Floats& a, const Floats& b) {
  return floats(Eigen::internal::pcmp_lt(packet(a), packet(b)));
}

BOVW_INLINE Floats where(const Floats& mask, const Floats& value) {
  return floats(Eigen::internal::pand(packet(mask), packet(value)));
}

BOVW_INLINE Floats unless(const Floats& mask, const Floats& value) {
  return floats(Eigen::internal::pandnot(packet(value), packet(mask)));
}

// `value`, negated in the lanes where `other` has its sign bit set.
BOVW_INLINE Floats times_sign(const Floats& value, const Floats& other) {
  return floats(Eigen::internal::pxor(packet(value), packet(where(broadcast(-0.f), other))));
}

// Correctly rounded, unlike Eigen's. Compilers make one instruction of the loop.
BOVW_INLINE Floats sqrt(const Floats& value) {
  Floats result;
  for (int i = 0; i < kLanes; ++i) result[i] = std::sqrt(value[i]);
  return result;
}

// to[i * Count + r] = rows[r][i]
template <int Count>
BOVW_INLINE void store_transposed(const Floats (&rows)[Count], float* to) {
  namespace ei = Eigen::internal;
  constexpr int kSide = std::min(Count, kLanes);
  using Part = typename ei::find_best_packet<float, kSide>::type;
  BOVW_UNROLL
  for (int first = 0; first < Count * kLanes; first += kSide * kSide) {
    const int lane = first / (kSide * Count) * kSide, row = first / kSide % Count;
    ei::PacketBlock<Part, kSide> block;
    BOVW_UNROLL
    for (int r = 0; r < kSide; ++r) block.packet[r] = ei::ploadu<Part>(rows[row + r].data() + lane);
    ei::ptranspose(block);
    BOVW_UNROLL
    for (int i = 0; i < kSide; ++i) ei::pstoreu(to + (lane + i) * Count + row, block.packet[i]);
  }
}

}  // namespace bovw::lanes
