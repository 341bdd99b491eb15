#include "kernels/tile.hpp"

#include <bit>

#include "kernels/terms.hpp"
#include "runtime/panel.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kMaxWidth = 8 * kLanes;
constexpr Index kPanelFloats = 1 << 16;
constexpr Index kEntryStep = 8;  // a row's entries are padded to whole steps of any width
constexpr Index kRunLength = 256;
constexpr Index kDenseDepth = 1024;
constexpr Index kDenseStride = kDenseDepth + 16;  // so that rows fall in different cache sets

void add_to(double* sums, const float* run, Index n) {
  for (Index i = 0; i < n; ++i) sums[i] += run[i];
}

// Some rows of y, transposed in strips of as many rows as a kernel takes: [strip][column][row].
class Panel {
 public:
  Panel(const TilePlan& plan, const Signatures& y, Index first_column)
      : reader(y, first_column),
        y_(y),
        width_(plan.width),
        strip_(plan.skip_zeros ? plan.width : kPanelWidth),
        values_(std::min(plan.depth, y.cols) * plan.width),
        row_columns_(std::min(plan.depth, y.cols)),
        row_values_(row_columns_.size()) {}

  template <class Terms>
  const float* pack(Index first, Block block) {
    const Index count = std::min(width_, y_.rows - first);
    if (y_.is_sparse() || count < width_) {
      std::fill_n(values_.data(), block.size() * width_,
                  y_.is_sparse() ? Terms::kPreparedZero : 0.0f);
    }
    if (y_.is_sparse()) {
      for (Index j = 0; j < count; ++j) {
        const Index n = reader.entries(first + j, block, row_columns_.data(), row_values_.data());
        Terms::prepare(row_values_.data(), n);
        float* to = start_of(j, block);
        for (Index e = 0; e < n; ++e) to[row_columns_[e] * strip_] = row_values_[e];
      }
    } else {
      for (Index j = 0; j < count; j += kLanes) {
        transpose(first + j, std::min<Index>(kLanes, count - j), block, start_of(j, block));
      }
      Terms::prepare(values_.data(), block.size() * width_);
    }
    return values_.data();
  }

  BlockReader reader;

 private:
  float* start_of(Index row, Block block) {
    return values_.data() + row / strip_ * strip_ * block.size() + row % strip_;
  }

  void transpose(Index first, Index count, Block block, float* to) {
    const float* rows[kLanes];
    std::fill_n(rows, kLanes, reader.dense(first, block, nullptr));
    for (Index r = 1; r < count; ++r) rows[r] = reader.dense(first + r, block, nullptr);
    const Index strip = strip_;
    Index d = 0;
    for (; d + kLanes <= block.size(); d += kLanes) {
      Eigen::Array<float, kLanes, kLanes> square;
      BOVW_UNROLL
      for (int r = 0; r < kLanes; ++r) square.col(r) = load(rows[r] + d);
      square.transposeInPlace();
      BOVW_UNROLL
      for (int c = 0; c < kLanes; ++c) store(to + (d + c) * strip, square.col(c));
    }
    for (; d < block.size(); ++d) {
      for (int r = 0; r < kLanes; ++r) to[d * strip + r] = rows[r][d];
    }
  }

  Signatures y_;
  Index width_;
  Index strip_;
  Buffer<float> values_;
  Buffer<std::int32_t> row_columns_;
  Buffer<float> row_values_;
};

// Some of a row's non-zeros against a panel. A narrow panel gets several chains, to hide latency.
template <class Terms, int Vectors>
void sum_entries(const std::int32_t* columns, const float* values, Index n, const float* panel,
                 float* run) {
  constexpr int kChains = std::max(1, 4 / Vectors);
  Floats sums[kChains][Vectors];
  BOVW_UNROLL
  for (int i = 0; i < kChains * Vectors; ++i) sums[i / Vectors][i % Vectors] = broadcast(0);
  for (Index e = 0; e < n;) {
    BOVW_UNROLL
    for (int c = 0; c < kChains; ++c, e += 2) {
      const Floats x0 = broadcast(values[e]), x1 = broadcast(values[e + 1]);
      const float* y0 = panel + Index{columns[e]} * Vectors * kLanes;
      const float* y1 = panel + Index{columns[e + 1]} * Vectors * kLanes;
      BOVW_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Terms::add(sums[c][v], x0, load(y0 + v * kLanes), x1, load(y1 + v * kLanes));
      }
    }
  }
  BOVW_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    BOVW_UNROLL
    for (int c = 1; c < kChains; ++c) sums[0][v] += sums[c][v];
    store(run + v * kLanes, sums[0][v]);
  }
}

// Dense rows against a strip of a panel. Meanwhile the rows `ahead` are brought into the cache.
template <int Count>
void sum_products(ConstMatrix rows, const float* panel, Index width, float* run,
                  ConstMatrix ahead) {
  const float* soon = ahead.rows > 0 ? ahead[0] : rows[0];
  const float* later = ahead.rows > 1 ? ahead[1] : soon;
  // Each of the two rows gets half the steps of a cache line.
  multiply_panel<Count>(rows, panel, run, width,
                        [=](Index d) { return (d & 8 ? later : soon) + d; });
}

// A block of the two dense rows from `first` on, as far as they exist.
ConstMatrix two_rows(const Signatures& x, Index first, Block block) {
  if (x.is_sparse() || first >= x.rows) return {};
  return {x.values + first * x.stride + block.begin, std::min<Index>(2, x.rows - first),
          block.size(), x.stride};
}

// In both sweeps the first panel reads the rows of x, and keeps them if other panels follow.
template <class Terms>
void sweep_entries(const TilePlan& plan, const Signatures& x, const Signatures& y, Block range,
                   bool lower_only, Tile& tile) {
  static constexpr decltype(&sum_entries<Terms, 1>) kByWidth[] = {
      sum_entries<Terms, 1>, sum_entries<Terms, 2>, sum_entries<Terms, 4>, sum_entries<Terms, 8>};
  const auto sum = kByWidth[std::countr_zero(static_cast<unsigned>(plan.width / kLanes))];
  const bool keep = y.rows > plan.width;
  BlockReader reader(x, range.begin);
  Panel panel(plan, y, range.begin);
  Buffer<std::int32_t> columns((keep ? x.rows : 1) * (std::min(plan.depth, x.cols) + kEntryStep));
  Buffer<float> values(columns.size());
  std::vector<Index> starts(x.rows + 1, 0), counts(x.rows);
  for_each_block(reader, panel.reader, range, plan.depth, [&](Block block) {
    for (Index first = 0; first < y.rows; first += plan.width) {
      check_interrupt();
      const float* packed = panel.pack<Terms>(first, block);
      for (Index i = lower_only ? first : 0; i < x.rows; ++i) {
        std::int32_t* row_columns = columns.data() + starts[i];
        float* row_values = values.data() + starts[i];
        if (first == 0) {
          const Index n = counts[i] = reader.entries(i, block, row_columns, row_values);
          std::fill_n(row_columns + n, kEntryStep, 0);
          std::fill_n(row_values + n, kEntryStep, 0.0f);
          Terms::prepare(row_values, round_up(n, kEntryStep));
          if (keep) starts[i + 1] = starts[i] + round_up(n, kEntryStep);
        }
        for (Index e = 0; e < counts[i]; e += kRunLength) {
          alignas(64) float run[kMaxWidth];
          sum(row_columns + e, row_values + e, std::min(kRunLength, counts[i] - e), packed, run);
          add_to(tile.panel_sums(i, first), run, plan.width);
        }
      }
    }
  });
}

void sweep_dense(const TilePlan& plan, const Signatures& x, const Signatures& y, Block range,
                 bool lower_only, Tile& tile) {
  static constexpr decltype(&sum_products<1>) kByCount[kPanelRows] = {
      sum_products<1>, sum_products<2>, sum_products<3>,
      sum_products<4>, sum_products<5>, sum_products<6>};
  const bool keep = y.rows > plan.width;
  BlockReader reader(x, range.begin);
  Panel panel(plan, y, range.begin);
  Buffer<float> copies((keep ? x.rows : kPanelRows) * kDenseStride);
  alignas(64) float run[kPanelRows * kMaxWidth] = {};
  for_each_block(reader, panel.reader, range, plan.depth, [&](Block block) {
    for (Index first = 0; first < y.rows; first += plan.width) {
      check_interrupt();
      const float* packed = panel.pack<Products>(first, block);
      Index next_y = first + plan.width;
      for (Index i = lower_only ? first : 0; i < x.rows; i += kPanelRows) {
        const Index count = std::min<Index>(kPanelRows, x.rows - i);
        float* copy = copies.data() + (keep ? i * kDenseStride : 0);
        ConstMatrix rows{copy, count, block.size(), kDenseStride};
        for (Index r = 0; first == 0 && r < count; ++r, copy += kDenseStride) {
          const float* row = reader.dense(i + r, block, copy);
          if (row == copy) continue;
          if (keep) std::copy_n(row, block.size(), copy);
          if (!keep && r == 0) rows = {row, count, block.size(), x.stride};
        }
        const Index needed = std::min(plan.width, (lower_only ? i + count : y.rows) - first);
        for (Index j = 0; j < needed; j += kPanelWidth) {
          // What is read next: more rows of x, or the next panel when this one is nearly done.
          ConstMatrix ahead{};
          if (first == 0 && j < 6 * kLanes) {
            ahead = two_rows(x, i + kPanelRows + j / kLanes, block);
          } else if (x.rows - i <= plan.width && next_y < first + 2 * plan.width) {
            ahead = two_rows(y, next_y, block);
            next_y += 2;
          }
          kByCount[count - 1](rows, packed + j * block.size(), plan.width, run + j, ahead);
        }
        add_to(tile.panel_sums(i, first), run, count * plan.width);
      }
    }
  });
}

}  // namespace

TilePlan::TilePlan(Measure wanted, const Signatures& x, const Signatures& y) : measure(wanted) {
  width = kLanes;
  while (width < std::min(y.rows, kMaxWidth)) width *= 2;
  // Costs a value, in dense multiply-adds. One that fetches its operand from the second-level cache
  // is worth three, and changing a row's storage about 16.
  const double sparse_cost = 3 * x.density() * std::max(y.rows, width) + (x.is_sparse() ? 0 : 16);
  const Index dense_cost = std::max(y.rows, kPanelWidth) + (x.is_sparse() ? 16 : 0);
  skip_zeros = measure != Measure::linear || sparse_cost < dense_cost;
  if (!skip_zeros) width = std::max<Index>(width, kPanelWidth);
  depth = skip_zeros ? kPanelFloats / width : kDenseDepth;
}

Tile::Tile(const TilePlan& plan, const Signatures& x, const Signatures& y, Block range,
           bool lower_only)
    : rows_(x.rows), width_(plan.width), sums_(x.rows * round_up(y.rows, plan.width), 0.0) {
  const auto sparse = with_terms(plan.measure, []<class T>(T) { return &sweep_entries<T>; });
  (plan.skip_zeros ? sparse : sweep_dense)(plan, x, y, range, lower_only, *this);
}

void Tile::operator+=(const Tile& other) {
  array(sums_.data(), sums_.size()) += array(other.sums_.data(), sums_.size());
}

}  // namespace bovw
