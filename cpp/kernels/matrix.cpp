#include "kernels/matrix.hpp"

#include <numeric>

#include "kernels/direct.hpp"
#include "kernels/terms.hpp"
#include "kernels/tile.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kDirectRows = 8;
constexpr Index kSmallSide = 512;

// The result, which is filled as (row of x, row of y) even when the two have changed places.
struct Output {
  Matrix matrix;
  bool transposed;
  float& operator()(Index i, Index j) const { return transposed ? matrix[j][i] : matrix[i][j]; }
};

// Runs visit(row) in tasks of about a million values.
template <class Visit>
void for_each_row(const Signatures& x, const Visit& visit) {
  const Index step = ceil_div(1 << 20, x.cols + 64);
  parallel_for(ceil_div(x.rows, step), [&](Index task) {
    for (Index i = task * step; i < std::min(x.rows, (task + 1) * step); ++i) visit(i);
  });
}

std::vector<double> row_sums(const Signatures& x) {
  std::vector<double> sums(x.rows, 0.0);
  for_each_row(x, [&](Index i) {
    const float* values = x.values + (x.is_sparse() ? x.offsets[i] : i * x.stride);
    const Index n = x.is_sparse() ? x.offsets[i + 1] - x.offsets[i] : x.cols;
    Index d = 0;
    for (; d + 64 <= n; d += 64) sums[i] += array(values + d, 64).head<64>().sum();
    sums[i] = std::accumulate(values + d, values + n, sums[i]);
  });
  return sums;
}

class TiledMatrix {
 public:
  TiledMatrix(Measure measure, const Signatures& x, const Signatures& y, bool symmetric, Output out)
      : plan_(measure, x, y), x_(x), y_(y), symmetric_(symmetric), out_(out) {
    if (measure != Measure::chi2) return;
    x_sums_ = row_sums(x);
    y_sums_ = symmetric ? x_sums_ : row_sums(y);
  }

  void fill() {
    const Index parts = std::min<Index>(16, x_.cols / std::max<Index>(plan_.depth, 8192));
    if (parts > 1 && x_.rows <= kSmallSide && y_.rows <= kSmallSide) {
      fill_by_columns(parts);
    } else {
      fill_by_tiles();
    }
  }

 private:
  // A small matrix of long rows has too few tiles for the threads, so they share its columns.
  void fill_by_columns(Index parts) {
    const Index blocks = ceil_div(x_.cols, plan_.depth);
    const auto edge = [&](Index part) {
      return std::min(part * blocks / parts * plan_.depth, x_.cols);
    };
    std::vector<Tile> tiles(parts);
    parallel_for(parts, [&](Index part) {
      tiles[part] = Tile(plan_, x_, y_, {edge(part), edge(part + 1)}, symmetric_);
    });
    for (Index part = 1; part < parts; ++part) tiles[0] += tiles[part];
    write(tiles[0], 0, x_.rows, 0, y_.rows);
  }

  void fill_by_tiles() {
    const Index side = tile_side();
    std::vector<std::pair<Index, Index>> corners;
    for (Index i = 0; i < x_.rows; i += side) {
      for (Index j = 0; j < (symmetric_ ? i : y_.rows); j += side) corners.emplace_back(i, j);
    }
    // The diagonal tiles are half the work, so they go last and even out the threads.
    for (Index i = 0; symmetric_ && i < x_.rows; i += side) corners.emplace_back(i, i);
    parallel_for(std::ssize(corners), [&](Index task) {
      const auto [i, j] = corners[task];
      const Index rows = std::min(side, x_.rows - i), cols = std::min(side, y_.rows - j);
      Tile tile(plan_, x_.slice(i, rows), y_.slice(j, cols), {0, x_.cols}, symmetric_ && i == j);
      write(tile, i, rows, j, cols);
    });
  }

  // Large tiles read the rows less often; small ones feed more threads and keep their sums cached.
  Index tile_side() const {
    const Index threads = thread_count(), least = std::max<Index>(64, plan_.width);
    for (Index cuts = ceil_div(x_.rows, x_.cols > 2048 ? 1024 : 256);; ++cuts) {
      const Index side = round_up(ceil_div(x_.rows, cuts), least);
      const Index tiles = ceil_div(x_.rows, side) * ceil_div(y_.rows, side);
      if (threads == 1 || side == least || tiles >= (symmetric_ ? 8 : 6) * threads) return side;
    }
  }

  void write(Tile& tile, Index first_row, Index rows, Index first_col, Index cols) const {
    parallel_for(ceil_div(cols, plan_.width), [&](Index panel) {
      const Index begin = first_col + panel * plan_.width;
      for (Index i = first_row; i < first_row + rows; ++i) {
        const double* sums = tile.panel_sums(i - first_row, begin - first_col);
        const Index end =
            std::min({begin + plan_.width, first_col + cols, symmetric_ ? i + 1 : y_.rows});
        for (Index j = begin; j < end; ++j) {
          const double sum = sums[j - begin];
          const auto value =
              static_cast<float>(plan_.measure == Measure::chi2 ? chi2(i, j, sum) : sum);
          out_(i, j) = value;
          if (symmetric_) out_(j, i) = value;
        }
      }
    });
  }

  double chi2(Index i, Index j, double fractions) const {
    if (symmetric_ && i == j) return 0;
    const double total = x_sums_[i] + y_sums_[j];
    double distance = total - 4 * fractions;
    // Near twins lose their digits in that subtraction, and minute rows lose theirs to the floor.
    if (distance < total / 64 + x_.cols * (Fractions::kFloor * 0x1p26)) {
      check_interrupt();
      compare_directly(Measure::chi2, x_.slice(i, 1), y_.slice(j, 1), &distance);
    }
    return distance;
  }

  TilePlan plan_;
  Signatures x_, y_;
  bool symmetric_;
  Output out_;
  std::vector<double> x_sums_, y_sums_;
};

}  // namespace

void kernel_matrix(Measure measure, Signatures x, std::optional<Signatures> other, float limit,
                   Matrix out) {
  x.limit = limit;
  x.allow_negative = measure == Measure::linear;
  Signatures y = other.value_or(x);
  y.limit = x.limit;
  y.allow_negative = x.allow_negative;
  require(x.cols == y.cols && x.cols > 0 && out.rows == x.rows && out.cols == y.rows,
          "kernel matrix: shapes do not match");
  if (x.rows == 0 || y.rows == 0) return;

  // The zeros of x are skipped and y is packed, so x should be the sparser, or else the taller.
  const bool both_tall = std::min(x.rows, y.rows) >= kSmallSide;
  const bool swap = other && (both_tall ? y.density() < x.density() : y.rows > x.rows);
  if (swap) std::swap(x, y);
  const Output output{out, swap};
  // One query is worth making dense, unless that would outweigh all that it is compared with.
  if (measure == Measure::linear && y.rows == 1 && x.is_sparse() && x.cols <= x.offsets[x.rows]) {
    Buffer<float> scratch(y.is_sparse() ? y.cols : 0);
    const float* query = BlockReader(y, 0).dense(0, {0, y.cols}, scratch.data());
    return for_each_row(
        x, [&](Index i) { output(i, 0) = static_cast<float>(sparse_dot(x, i, query)); });
  }
  if (y.rows > kFewRows || x.is_sparse()) return TiledMatrix(measure, x, y, !other, output).fill();

  parallel_for(ceil_div(x.rows, kDirectRows), [&](Index task) {
    const Index first = task * kDirectRows, count = std::min(kDirectRows, x.rows - first);
    double sums[kDirectRows * kFewRows];
    Signatures few = y;
    few.checked_elsewhere = task > 0;
    compare_directly(measure, x.slice(first, count), few, sums);
    for (Index k = 0; k < count * y.rows; ++k) {
      output(first + k / y.rows, k % y.rows) = static_cast<float>(sums[k]);
    }
  });
}

}  // namespace bovw
