#include "kernels/direct.hpp"

#include "kernels/terms.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kDepth = 2048;
constexpr int kChains = 4;

// The values of x come from memory, so they are screened in the same sweep that sums them.
template <class Terms>
float sum_terms(const Signatures& owner, const float* x, const float* y, Index n) {
  Floats sums[kChains], squares[kChains], lowest = broadcast(0);
  for (int c = 0; c < kChains; ++c) sums[c] = squares[c] = broadcast(0);
  Index d = 0;
  for (; d + kChains * kLanes <= n; d += kChains * kLanes) {
    // The processor's own prefetching stops at each page's end. A wrong address is harmless.
    const auto ahead = reinterpret_cast<std::uintptr_t>(x + d) + 4096;
    Eigen::internal::prefetch(reinterpret_cast<const float*>(ahead));
    Eigen::internal::prefetch(reinterpret_cast<const float*>(ahead + 64));
    BOVW_UNROLL
    for (int c = 0; c < kChains; ++c) {
      const Floats values = load(x + d + c * kLanes);
      sums[c] += Terms::direct(values, load(y + d + c * kLanes));
      squares[c] += values * values;
      lowest = lowest.min(values);
    }
  }
  const float squared = ((squares[0] + squares[1]) + (squares[2] + squares[3])).sum();
  const bool is_plain =
      squared < owner.limit * owner.limit && (owner.allow_negative || lowest.minCoeff() >= 0);
  const Index screened = is_plain ? d : 0;
  if (screened < n) owner.check(x + screened, n - screened);
  for (; d < n; d += kLanes) {
    Floats x_rest = broadcast(0), y_rest = broadcast(0);
    std::copy_n(x + d, std::min<Index>(kLanes, n - d), x_rest.data());
    std::copy_n(y + d, std::min<Index>(kLanes, n - d), y_rest.data());
    sums[0] += Terms::direct(x_rest, y_rest);
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
}

}  // namespace

void compare_directly(Measure measure, const Signatures& single, const Signatures& few,
                      double* sums) {
  const auto sum = with_terms(measure, []<class Terms>(Terms) { return &sum_terms<Terms>; });
  Signatures unchecked = single;
  unchecked.checked_elsewhere = true;
  BlockReader left(unchecked, 0), right(few, 0);
  float x_scratch[kDepth], y_scratch[kDepth];
  std::fill_n(sums, few.rows, 0.0);
  Index blocks = 0;
  for_each_block(left, right, {0, few.cols}, kDepth, [&](Block block) {
    if (++blocks % 64 == 0) check_interrupt();
    const float* x = left.dense(0, block, x_scratch);
    for (Index j = 0; j < few.rows; ++j) {
      sums[j] += sum(single, x, right.dense(j, block, y_scratch), block.size());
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
