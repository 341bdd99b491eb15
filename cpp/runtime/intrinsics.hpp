// The few vector operations that Eigen lacks, once per instruction set: 16-bit multiply-add,
// compare to mask, and a transposing sum. No other file names an intrinsic.
#pragma once

#include <cstring>

#include "runtime/simd.hpp"

namespace bovw {

inline constexpr int kShortLanes = 2 * kLanes;

#if defined(EIGEN_VECTORIZE_SSE2)

#if defined(EIGEN_VECTORIZE_AVX512)
using Shorts = __m512i;
#define BOVW_X86(name) _mm512_##name
#define BOVW_X86_SI(name) _mm512_##name##si512
#elif defined(EIGEN_VECTORIZE_AVX2)
using Shorts = __m256i;
#define BOVW_X86(name) _mm256_##name
#define BOVW_X86_SI(name) _mm256_##name##si256
#else
using Shorts = __m128i;
#define BOVW_X86(name) _mm_##name
#define BOVW_X86_SI(name) _mm_##name##si128
#endif
using Ints = Shorts;

BOVW_INLINE Shorts load(const std::int16_t* from) {
  return BOVW_X86_SI(loadu_)(reinterpret_cast<const Shorts*>(from));
}
BOVW_INLINE void store(std::int16_t* to, Shorts value) {
  BOVW_X86_SI(storeu_)(reinterpret_cast<Shorts*>(to), value);
}
BOVW_INLINE Shorts broadcast_short(std::int16_t value) { return BOVW_X86(set1_epi16)(value); }
BOVW_INLINE Ints zero_ints() { return BOVW_X86_SI(setzero_)(); }
BOVW_INLINE Shorts maximum(Shorts a, Shorts b) { return BOVW_X86(max_epi16)(a, b); }
BOVW_INLINE Shorts minimum(Shorts a, Shorts b) { return BOVW_X86(min_epi16)(a, b); }

// pair[0], pair[1], pair[0], pair[1] ...
BOVW_INLINE Shorts broadcast_pair(const std::int16_t* pair) {
  std::int32_t both;
  std::memcpy(&both, pair, sizeof both);
  return BOVW_X86(set1_epi32)(both);
}

BOVW_INLINE Shorts in_order(Shorts sum) {
#ifdef __GNUC__
  asm volatile("" : "+v"(sum));  // or GCC hoists all the products, and spills the sums
#endif
  return sum;
}

// sum[i] + a[2i] b[2i] + a[2i + 1] b[2i + 1]
BOVW_INLINE Ints multiply_add(Ints sum, Shorts a, Shorts b) {
  return in_order(BOVW_X86(add_epi32)(sum, BOVW_X86(madd_epi16)(a, b)));
}

#if defined(EIGEN_VECTORIZE_AVX2)
#define BOVW_BYTE_PRODUCTS
// The same on bytes, signed in `a` and unsigned in `b`. The two products must sum to 16 bits; `sum`
// wraps.
BOVW_INLINE Shorts multiply_add_bytes(Shorts sum, Shorts a, Shorts b) {
  return in_order(BOVW_X86(add_epi16)(sum, BOVW_X86(maddubs_epi16)(b, a)));
}
#endif

// even[0] >> 16, odd[0] >> 16, even[1] >> 16 ...
BOVW_INLINE Shorts interleave_high_halves(Ints even, Ints odd) {
  const Ints low = BOVW_X86(srli_epi32)(even, 16);
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_mask_blend_epi16(0xaaaaaaaa, low, odd);
#elif defined(EIGEN_VECTORIZE_AVX2)
  return _mm256_blend_epi16(low, odd, 0xaa);
#else
  return _mm_or_si128(low, _mm_and_si128(odd, _mm_set1_epi32(-65536)));
#endif
}

// Bit i is set where values[i] > limit, for two vectors of values.
BOVW_INLINE std::uint64_t bits_above(const std::int16_t* values, Shorts limit) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_kunpackd(_mm512_cmpgt_epi16_mask(load(values + kShortLanes), limit),
                         _mm512_cmpgt_epi16_mask(load(values), limit));
#else
  auto bytes = BOVW_X86(packs_epi16)(BOVW_X86(cmpgt_epi16)(load(values), limit),
                                     BOVW_X86(cmpgt_epi16)(load(values + kShortLanes), limit));
#if defined(EIGEN_VECTORIZE_AVX2)
  bytes = _mm256_permute4x64_epi64(bytes, 0xd8);
#endif
  return static_cast<std::uint32_t>(BOVW_X86(movemask_epi8)(bytes));
#endif
}

// Bit i is set where a[i] > b[i].
BOVW_INLINE std::uint32_t bits_above(const Floats& a, const Floats& b) {
  const auto left = BOVW_X86(loadu_ps)(a.data()), right = BOVW_X86(loadu_ps)(b.data());
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_cmp_ps_mask(right, left, _CMP_LT_OQ);
#else
  return BOVW_X86(movemask_ps)(Eigen::internal::pcmp_lt(right, left));
#endif
}

// Each lane's lowest 9 bits moved into its sign and exponent.
BOVW_INLINE Floats shift_to_exponent(const Floats& value) {
  Floats result;
  const Ints bits = BOVW_X86_SI(castps_)(BOVW_X86(loadu_ps)(value.data()));
  BOVW_X86_SI(storeu_)(reinterpret_cast<Ints*>(result.data()), BOVW_X86(slli_epi32)(bits, 23));
  return result;
}

// out[i] = parts[i].sum(), each summed in the same order.
BOVW_INLINE void store_sums(float* out, const Floats (&parts)[4]) {
  const auto part = [&](int i) { return BOVW_X86(loadu_ps)(parts[i].data()); };
  const auto fold = [](auto a, auto b) {
    return BOVW_X86(add_ps)(BOVW_X86(shuffle_ps)(a, b, 0x88), BOVW_X86(shuffle_ps)(a, b, 0xdd));
  };
  const auto sums = fold(fold(part(0), part(1)), fold(part(2), part(3)));
#if defined(EIGEN_VECTORIZE_AVX512)
  using Eigen::internal::predux_half_dowto4;
  _mm_storeu_ps(out, predux_half_dowto4(predux_half_dowto4(sums)));
#elif defined(EIGEN_VECTORIZE_AVX2)
  _mm_storeu_ps(out, Eigen::internal::predux_half_dowto4(sums));
#else
  _mm_storeu_ps(out, sums);
#endif
}

#elif defined(EIGEN_VECTORIZE_NEON) && EIGEN_ARCH_ARM64

using Shorts = int16x8_t;
using Ints = int32x4_t;

BOVW_INLINE Shorts load(const std::int16_t* from) { return vld1q_s16(from); }
BOVW_INLINE void store(std::int16_t* to, Shorts value) { vst1q_s16(to, value); }
BOVW_INLINE Shorts broadcast_short(std::int16_t value) { return vdupq_n_s16(value); }
BOVW_INLINE Ints zero_ints() { return vdupq_n_s32(0); }
BOVW_INLINE Shorts maximum(Shorts a, Shorts b) { return vmaxq_s16(a, b); }
BOVW_INLINE Shorts minimum(Shorts a, Shorts b) { return vminq_s16(a, b); }

BOVW_INLINE Shorts broadcast_pair(const std::int16_t* pair) {
  std::int32_t both;
  std::memcpy(&both, pair, sizeof both);
  return vreinterpretq_s16_s32(vdupq_n_s32(both));
}

BOVW_INLINE Ints multiply_add(Ints sum, Shorts a, Shorts b) {
  return vaddq_s32(sum,
                   vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)));
}

BOVW_INLINE Shorts interleave_high_halves(Ints even, Ints odd) {
  return vtrn2q_s16(vreinterpretq_s16_s32(even), vreinterpretq_s16_s32(odd));
}

BOVW_INLINE std::uint64_t bits_above(const std::int16_t* values, Shorts limit) {
  static constexpr std::uint16_t kBits[] = {1, 2, 4, 8, 16, 32, 64, 128};
  const uint16x8_t low = vandq_u16(vcgtq_s16(load(values), limit), vld1q_u16(kBits));
  const uint16x8_t high = vandq_u16(vcgtq_s16(load(values + kShortLanes), limit), vld1q_u16(kBits));
  return vaddvq_u16(vsliq_n_u16(low, high, 8));
}

BOVW_INLINE std::uint32_t bits_above(const Floats& a, const Floats& b) {
  static constexpr std::uint32_t kBits[] = {1, 2, 4, 8};
  return vaddvq_u32(
      vandq_u32(vcgtq_f32(vld1q_f32(a.data()), vld1q_f32(b.data())), vld1q_u32(kBits)));
}

BOVW_INLINE Floats shift_to_exponent(const Floats& value) {
  Floats result;
  const Ints bits = vreinterpretq_s32_f32(vld1q_f32(value.data()));
  vst1q_f32(result.data(), vreinterpretq_f32_s32(vshlq_n_s32(bits, 23)));
  return result;
}

BOVW_INLINE void store_sums(float* out, const Floats (&parts)[4]) {
  const auto part = [&](int i) { return vld1q_f32(parts[i].data()); };
  vst1q_f32(out, vpaddq_f32(vpaddq_f32(part(0), part(1)), vpaddq_f32(part(2), part(3))));
}

#else
#error "bovw needs x86-64 or 64-bit Arm"
#endif

// For values that are not negative, which order as their bits do. With AVX2, twice as many units
// compare integers as compare floats.
#if defined(EIGEN_VECTORIZE_AVX2)
BOVW_INLINE void order_pair(Floats& larger, Floats& smaller) {
  const Ints a = BOVW_X86_SI(castps_)(BOVW_X86(loadu_ps)(larger.data()));
  const Ints b = BOVW_X86_SI(castps_)(BOVW_X86(loadu_ps)(smaller.data()));
  BOVW_X86_SI(storeu_)(reinterpret_cast<Ints*>(larger.data()), BOVW_X86(max_epi32)(a, b));
  BOVW_X86_SI(storeu_)(reinterpret_cast<Ints*>(smaller.data()), BOVW_X86(min_epi32)(a, b));
}
#else
BOVW_INLINE void order_pair(Floats& larger, Floats& smaller) {
  const Floats before = larger;
  larger = before.max(smaller);
  smaller = before.min(smaller);
}
#endif

// a > b ? then : otherwise, in each lane.
BOVW_INLINE Floats where_above(const Floats& a, const Floats& b, const Floats& then,
                               const Floats& otherwise) {
  namespace ei = Eigen::internal;
  const auto packet = [](const Floats& value) {
    return ei::ploadu<ei::find_best_packet<float, kLanes>::type>(value.data());
  };
  Floats result;
#if defined(EIGEN_VECTORIZE_AVX512)
  const auto mask = static_cast<__mmask16>(bits_above(a, b));
  ei::pstoreu(result.data(), _mm512_mask_blend_ps(mask, packet(otherwise), packet(then)));
#else
  ei::pstoreu(result.data(),
              ei::pselect(ei::pcmp_lt(packet(b), packet(a)), packet(then), packet(otherwise)));
#endif
  return result;
}

#undef BOVW_X86
#undef BOVW_X86_SI

}  // namespace bovw
