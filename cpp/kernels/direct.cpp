#include "kernels/direct.hpp"

#include "kernels/terms.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kDepth = 1024;
constexpr int kChains = 4;

template <class Terms>
float sum_terms(const float* x, const float* y, Index n) {
  Floats sums[kChains];
  for (Floats& sum : sums) sum = broadcast(0);
  Index d = 0;
  for (; d + kChains * kLanes <= n; d += kChains * kLanes) {
    BOVW_UNROLL
    for (int c = 0; c < kChains; ++c) {
      sums[c] += Terms::direct(load(x + d + c * kLanes), load(y + d + c * kLanes));
    }
  }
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
  BlockReader left(single, 0), right(few, 0);
  float x_scratch[kDepth], y_scratch[kDepth];
  std::fill_n(sums, few.rows, 0.0);
  Index blocks = 0;
  for_each_block(left, right, {0, few.cols}, kDepth, [&](Block block) {
    if (++blocks % 64 == 0) check_interrupt();
    const float* x = left.dense(0, block, x_scratch);
    for (Index j = 0; j < few.rows; ++j) {
      sums[j] += sum(x, right.dense(j, block, y_scratch), block.size());
    }
  });
}

}  // namespace bovw
