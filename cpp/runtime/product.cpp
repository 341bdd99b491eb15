#include "runtime/product.hpp"

#include "runtime/simd.hpp"

namespace bovw {
namespace {

// 6 rows by 2 vectors is 12 sums, which with 3 operands fills the 16 registers.
constexpr int kPanel = 2 * kLanes;
constexpr int kRows = 6;

template <int Count>
BOVW_INLINE void multiply_panel(const ConstMatrix& rows, const float* panel, float* out,
                                Index out_stride) {
  Floats sums[Count][2];
  BOVW_UNROLL
  for (int r = 0; r < Count; ++r) sums[r][0] = sums[r][1] = broadcast(0);
  for (Index d = 0; d < rows.cols; ++d, panel += kPanel) {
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

// Count rows at a time, and then the rest at once.
template <int Count>
BOVW_INLINE void multiply_rows(ConstMatrix rows, const float* panel, float* out, Index out_stride) {
  for (; rows.rows >= Count;
       rows = rows.slice(Count, rows.rows - Count), out += Count * out_stride) {
    multiply_panel<Count>(rows, panel, out, out_stride);
  }
  if constexpr (Count > 1) {
    if (rows.rows > 0) multiply_rows<Count - 1>(rows, panel, out, out_stride);
  }
}

}  // namespace

PackedVectors::PackedVectors(ConstMatrix vectors) : size_(vectors.rows), dim_(vectors.cols) {
  panels_.assign(padded_size() * dim_, 0.0f);
  for (Index k = 0; k < size_; ++k) {
    float* column = panels_.data() + k / kPanel * kPanel * dim_ + k % kPanel;
    for (Index d = 0; d < dim_; ++d) column[d * kPanel] = vectors[k][d];
  }
}

Index PackedVectors::padded_size() const { return round_up(size_, kPanel); }

void PackedVectors::multiply(ConstMatrix rows, Matrix out) const {
  require(rows.cols == dim_ && out.rows >= rows.rows && out.stride >= padded_size(),
          "matrix product: shapes do not match");
  for (Index k = 0; k < size_; k += kPanel) {
    multiply_rows<kRows>(rows, panels_.data() + k * dim_, out.data + k, out.stride);
  }
}

}  // namespace bovw
