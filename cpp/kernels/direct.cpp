#include "kernels/direct.hpp"

#include "kernels/terms.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kDepth = 2048;
constexpr int kChains = 4;

Floats load_padded(const float* from, Index n) {
  Floats values = broadcast(0);
  std::copy_n(from, n, values.data());
  return values;
}

// The sums of kChains rows of x with y. Several rows at once keep more loads from memory in flight,
// and their values are screened in the same sweep.
template <class Terms>
void sum_terms(const Signatures& owner, const float* const* x, const float* y, Index n,
               float* out) {
  Floats sums[kChains], squares[kChains], lowest = broadcast(0);
  for (int c = 0; c < kChains; ++c) sums[c] = squares[c] = broadcast(0);
  const Index whole = n / kLanes * kLanes;
  for (Index d = 0; d < whole; d += kLanes) {
    const Floats other = load(y + d);
    Floats values[kChains];
    BOVW_UNROLL
    for (int c = 0; c < kChains; ++c) {
      values[c] = load(x[c] + d);
      // Narrower vectors are faster without this.
      if constexpr (kLanes == 16) Eigen::internal::prefetch(x[c] + d + 256);
      sums[c] += Terms::direct(values[c], other);
      squares[c] += values[c] * values[c];
    }
    lowest = lowest.min(values[0].min(values[1]).min(values[2].min(values[3])));
  }
  const float squared = ((squares[0] + squares[1]) + (squares[2] + squares[3])).sum();
  const bool is_plain =
      squared < owner.limit * owner.limit && (owner.allow_negative || lowest.minCoeff() >= 0);
  const Index screened = is_plain ? whole : 0;
  BOVW_UNROLL
  for (int c = 0; c < kChains; ++c) {
    if (screened < n) owner.check(x[c] + screened, n - screened);
    if (whole < n)
      sums[c] +=
          Terms::direct(load_padded(x[c] + whole, n - whole), load_padded(y + whole, n - whole));
    out[c] = sums[c].sum();
  }
}

}  // namespace

void compare_directly(Measure measure, const Signatures& x, const Signatures& few, double* sums) {
  const auto sum = with_terms(measure, []<class Terms>(Terms) { return &sum_terms<Terms>; });
  Signatures unchecked = x;
  unchecked.checked_elsewhere = true;
  BlockReader left(unchecked, 0), right(few, 0);
  float x_scratch[kChains][kDepth], y_scratch[kFewRows][kDepth];
  std::fill_n(sums, x.rows * few.rows, 0.0);
  Index blocks = 0;
  for_each_block(left, right, {0, few.cols}, kDepth, [&](Block block) {
    if (++blocks % 64 == 0) check_interrupt();
    const float* others[kFewRows];
    for (Index j = 0; j < few.rows; ++j) others[j] = right.dense(j, block, y_scratch[j]);
    for (Index i = 0; i < x.rows; i += kChains) {
      const Index count = std::min<Index>(kChains, x.rows - i);
      const float* rows[kChains];
      for (Index c = 0; c < kChains; ++c) {
        rows[c] = c < count ? left.dense(i + c, block, x_scratch[c]) : rows[0];
      }
      for (Index j = 0; j < few.rows; ++j) {
        float run[kChains];
        sum(x, rows, others[j], block.size(), run);
        for (Index c = 0; c < count; ++c) sums[(i + c) * few.rows + j] += run[c];
      }
    }
  });
}

double sparse_dot(const Signatures& x, Index row, const float* dense) {
  return with_columns(x, [&](const auto* columns) {
    const auto term = [&](Index e) {
      require(static_cast<std::uint64_t>(columns[e]) < static_cast<std::uint64_t>(x.cols),
              kMalformed);
      return x.values[e] * dense[columns[e]];
    };
    double total = 0;
    for (Index e = x.offsets[row]; e < x.offsets[row + 1];) {
      const Index first = e, last = std::min(e + 256, x.offsets[row + 1]);
      float sums[kChains] = {};
      for (; e + kChains <= last; e += kChains) {
        BOVW_UNROLL
        for (int c = 0; c < kChains; ++c) sums[c] += term(e + c);
      }
      for (; e < last; ++e) sums[0] += term(e);
      x.check(x.values + first, last - first);
      total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return total;
  });
}

}  // namespace bovw
