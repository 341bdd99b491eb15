#include "search/table.hpp"

#include <algorithm>

#include "runtime/intrinsics.hpp"

namespace bovw {
namespace {

void copy_padded(ConstMatrix from, Index stride, Buffer<float>& to) {
  to.assign(from.rows * stride, 0.0f);
  for (Index i = 0; i < from.rows; ++i) std::copy_n(from[i], from.cols, to.data() + i * stride);
}

template <int Count, class Term>
BOVW_INLINE void sum_few(const WordTable& table, const float* x, const WordId* ids, float* out,
                         Term term) {
  const Index stride = table.stride();
  const float* words[Count];
  Floats sums[4], other_sums[4];  // two chains a word hide the latency of the adder
  BOVW_UNROLL
  for (int j = 0; j < 4; ++j) sums[j] = other_sums[j] = broadcast(0);
  BOVW_UNROLL
  for (int j = 0; j < Count; ++j) words[j] = table[ids[j]];
  const auto add = [&](Floats(&to)[4], Index d) {
    const Floats value = load(x + d);
    BOVW_UNROLL
    for (int j = 0; j < Count; ++j) to[j] += term(value, load(words[j] + d));
  };
  Index d = 0;
  for (; d + kLanes < stride; d += 2 * kLanes) {
    add(sums, d);
    add(other_sums, d + kLanes);
  }
  if (d < stride) add(sums, d);
  BOVW_UNROLL
  for (int j = 0; j < Count; ++j) sums[j] += other_sums[j];
  store_sums(out, sums);
}

template <class Term>
BOVW_INLINE void sum_terms(const WordTable& table, const float* x, WordIds ids, float* out,
                           Term term) {
  const Index n = std::ssize(ids);
  Index i = 0;
  for (; i + 4 <= n; i += 4) sum_few<4>(table, x, &ids[i], out + i, term);
  if (n - i == 1) sum_few<1>(table, x, &ids[i], out + i, term);
  if (n - i == 2) sum_few<2>(table, x, &ids[i], out + i, term);
  if (n - i == 3) sum_few<3>(table, x, &ids[i], out + i, term);
}

template <int Vectors>
void combine_part(const WordTable& table, const float* x, WordIds ids, const float* weights,
                  float* out, Index d) {
  Floats sums[Vectors];
  BOVW_UNROLL
  for (int v = 0; v < Vectors; ++v) sums[v] = x ? load(x + d + v * kLanes) : broadcast(0);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Floats weight = broadcast(weights[i]);
    BOVW_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] += weight * load(table[ids[i]] + d + v * kLanes);
  }
  BOVW_UNROLL
  for (int v = 0; v < Vectors; ++v) store(out + d + v * kLanes, sums[v]);
}

}  // namespace

WordTable::WordTable(ConstMatrix words)
    : size_(words.rows), dim_(words.cols), stride_(round_up(words.cols, kLanes)) {
  require(size_ > 0 && size_ < (1 << 30) && dim_ > 0, "a vocabulary needs words and dimensions");
  copy_padded(words, stride_, values_);
}

ConstMatrix WordTable::pad(ConstMatrix descriptors, Buffer<float>& spare) const {
  require(descriptors.cols == dim_, "descriptors and words differ in dimension");
  if (dim_ == stride_) return descriptors;
  copy_padded(descriptors, stride_, spare);
  return {spare.data(), descriptors.rows, dim_, stride_};
}

void WordTable::squared_distances(const float* x, WordIds ids, float* out) const {
  sum_terms(*this, x, ids, out,
            [](const Floats& a, const Floats& b) -> Floats { return (a - b).square(); });
}

void WordTable::dots(const float* x, WordIds ids, float* out) const {
  sum_terms(*this, x, ids, out, [](const Floats& a, const Floats& b) -> Floats { return a * b; });
}

void WordTable::combine(const float* x, WordIds ids, const float* weights, float* out) const {
  Index d = 0;
  for (; d + 8 * kLanes <= stride_; d += 8 * kLanes)
    combine_part<8>(*this, x, ids, weights, out, d);
  for (; d + 4 * kLanes <= stride_; d += 4 * kLanes)
    combine_part<4>(*this, x, ids, weights, out, d);
  for (; d < stride_; d += kLanes) combine_part<1>(*this, x, ids, weights, out, d);
}

}  // namespace bovw
