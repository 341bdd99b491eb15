#include "coding/simplex.hpp"

#include <numeric>

#include "coding/lars.hpp"
#include "runtime/intrinsics.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kMostInLanes = 12;
constexpr int kMostExchanges = 8;
constexpr float kLeastPivot = 0.02f;
constexpr float kTolerance = 3e-7f;

// The Gram matrices of the vectors (z_k / max |z|, 1), for one descriptor in each lane.
class Grams {
 public:
  void reset(Index l, Index lanes) {
    l_ = l, lanes_ = lanes;
    values_.resize(l * l * lanes);
    between_.resize(l + 3);
  }

  // Products come from distances alone: 2 z_i . z_j = |z_i|^2 + |z_j|^2 - |w_i - w_j|^2.
  void fill(Index lane, const WordTable& table, const WordId* ids, const float* distances) {
    const float half_unit = 0.5f / std::max(distances[l_ - 1], std::numeric_limits<float>::min());
    for (Index i = 0; i < l_; ++i) {
      table.squared_distances(table[ids[i]], WordIds(ids, i), between_.data());
      between_[i] = 0;
      for (Index j = 0; j <= i; ++j) {
        at(i, j)[lane] = at(j, i)[lane] =
            (distances[i] + distances[j] - between_[j]) * half_unit + 1;
      }
    }
  }

  Index size() const { return l_; }
  float* at(Index i, Index j) { return &values_[(i * l_ + j) * lanes_]; }
  const float* at(Index i, Index j) const { return &values_[(i * l_ + j) * lanes_]; }

 private:
  Index l_ = 0;
  Index lanes_ = 0;
  Buffer<float> values_, between_;
};

// Fills b, and returns a bit for each lane in which it is not the solution.
std::uint32_t solve_in_lanes(const Grams& grams, Floats* b) {
  const Index l = grams.size();
  const Floats zero = broadcast(0), one = broadcast(1);
  // support[i] is 0 or 1. An L D L' factor whose 1 / D is zero leaves a word out.
  Floats support[kMostInLanes], inverse[kMostInLanes], scaled[kMostInLanes];
  Floats lower[kMostInLanes][kMostInLanes];
  std::fill_n(support, l, one);
  std::uint32_t unsettled = 0;
  for (int round = 0; round < kMostExchanges; ++round) {
    Floats least_pivot = one, changes = zero;
    for (Index i = 0; i < l; ++i) {
      Floats pivot = load(grams.at(i, i));
      b[i] = one;
      for (Index j = 0; j < i; ++j) {
        Floats entry = load(grams.at(i, j));
        for (Index k = 0; k < j; ++k) entry -= scaled[k] * lower[j][k];
        scaled[j] = entry;
        lower[i][j] = entry * inverse[j];
        pivot -= entry * lower[i][j];
        b[i] -= lower[i][j] * b[j];
      }
      least_pivot = least_pivot.min(where_above(support[i], zero, pivot, one));
      inverse[i] = support[i] / pivot.max(kLeastPivot / 2);
    }
    for (Index i = l - 1; i >= 0; --i) {
      b[i] *= inverse[i];
      for (Index j = i + 1; j < l; ++j) b[i] -= lower[j][i] * b[j];
    }
    for (Index i = 0; i < l; ++i) {
      Floats pull = one - kTolerance;
      for (Index j = 0; j < l; ++j) pull -= load(grams.at(i, j)) * b[j];
      const Floats next = where_above(where_above(support[i], zero, b[i], pull), zero, one, zero);
      changes += (next - support[i]).abs();
      support[i] = next;
    }
    const std::uint32_t changed = bits_above(changes, zero);
    unsettled = changed | bits_above(broadcast(kLeastPivot), least_pivot);
    if (!changed) break;
  }
  return unsettled;
}

// One lane, with its vectors scaled to unit length so that the nearest word enters first.
class LaneByLars {
 public:
  void solve(const Grams& grams, Index lane, float* b) {
    grams_ = &grams, lane_ = lane;
    const Index l = grams.size();
    scales_.resize(l);
    ranks_.resize(l);
    std::iota(ranks_.begin(), ranks_.end(), 0);
    for (Index i = 0; i < l; ++i) scales_[i] = 1 / std::sqrt(grams.at(i, i)[lane]);
    lars_.clear();
    lars_.solve(*this, ranks_, scales_.data(), 0, kTolerance);
    std::fill_n(b, l, 0.0f);
    const float* coefficient = lars_.coefficients();
    for (const WordId rank : lars_.active()) b[rank] = *coefficient++ * scales_[rank];
  }

  // What Lars asks of its words.
  void gram(WordId id, WordIds others, float* out) const {
    for (const WordId other : others) *out++ = product(id, other);
  }

  void correlate(WordIds ids, const float* weights, WordIds others, float* out) const {
    for (const WordId other : others) {
      float sum = 0;
      for (std::size_t i = 0; i < ids.size(); ++i) sum += weights[i] * product(other, ids[i]);
      *out++ = sum;
    }
  }

 private:
  float product(Index i, Index j) const {
    return grams_->at(i, j)[lane_] * scales_[i] * scales_[j];
  }

  const Grams* grams_ = nullptr;
  Index lane_ = 0;
  std::vector<float> scales_;
  std::vector<WordId> ranks_;
  Lars lars_;
};

}  // namespace

void solve_on_simplex(const WordTable& table, Rows<const WordId> words, Matrix values) {
  thread_local Grams grams;
  thread_local LaneByLars by_lars;
  const Index l = words.cols, lanes = l <= kMostInLanes ? kLanes : 1;
  grams.reset(l, lanes);
  for (Index first = 0; first < words.rows; first += lanes) {
    if (lanes == 1) check_interrupt();
    const Index n = std::min(lanes, words.rows - first);
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index i = first + std::min(lane, n - 1);
      grams.fill(lane, table, words[i], values[i]);
    }
    Floats b[kMostInLanes];
    const std::uint32_t unsettled = lanes > 1 ? solve_in_lanes(grams, b) : 1;
    for (Index lane = 0; lane < n; ++lane) {
      float* code = values[first + lane];
      if (code[0] == 0) {
        for (Index j = 0; j < l; ++j) code[j] = j == 0;
      } else if (unsettled >> lane & 1) {
        by_lars.solve(grams, lane, code);
      } else {
        for (Index j = 0; j < l; ++j) code[j] = b[j][lane];
      }
      const float scale = 1 / std::accumulate(code, code + l, 0.0f);
      for (Index j = 0; j < l; ++j) code[j] *= scale;
    }
  }
}

}  // namespace bovw
