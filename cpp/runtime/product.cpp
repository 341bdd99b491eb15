#include "runtime/product.hpp"

#include "runtime/panel.hpp"

namespace bovw {
namespace {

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
    float* column = panels_.data() + k / kPanelWidth * kPanelWidth * dim_ + k % kPanelWidth;
    for (Index d = 0; d < dim_; ++d) column[d * kPanelWidth] = vectors[k][d];
  }
}

Index PackedVectors::padded_size() const { return round_up(size_, kPanelWidth); }

void PackedVectors::multiply(ConstMatrix rows, Matrix out) const {
  require(rows.cols == dim_ && out.rows >= rows.rows && out.stride >= padded_size(),
          "matrix product: shapes do not match");
  for (Index k = 0; k < size_; k += kPanelWidth) {
    multiply_rows<kPanelRows>(rows, panels_.data() + k * dim_, out.data + k, out.stride);
  }
}

}  // namespace bovw
