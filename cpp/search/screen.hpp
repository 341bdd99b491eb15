// Upper bounds on x . w, or on x . w - |w|^2 / 2 (which orders words as distance does), for all
// words w at a fraction of the cost of a matrix product.
//
// Centre the words and split each vector into its coordinates h on the leading principal axes and a
// tail t. By Cauchy-Schwarz,
//
//     x . w  <=  h_x . h_w + |t_x| |t_w|,
//
// itself a short dot product, with the tail's norm as one more axis and -|w|^2 / 2 as another. It
// is taken in 16-bit integers, and the limits below allow for every rounding, so a word that the
// screen rules out is truly out.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "search/axes.hpp"
#include "search/bounds.hpp"

namespace bovw {

// Some of the words, packed for scoring.
struct WordList {
  std::vector<WordId> ids;
  Buffer<std::int16_t> packed;  // [block][pair of axes][even words, odd words][word][axis]
};

// What one vector's bounds mean. Each limit is exceeded by the bound of every word that qualifies.
struct Query {
  // Words at most this squared distance away, for a query made by Screen::for_distances.
  std::int16_t limit_for_distance(float distance) const {
    return limit((offset - distance) / 2, distance);
  }
  // Words with at least this dot product, for a query made by Screen::for_dots.
  std::int16_t limit_for_dot(float dot) const { return limit(dot - offset, std::abs(dot)); }

  std::int16_t limit(float score, float size) const {
    const float steps = (score - precision * size) * units - slack;
    return steps > Bounds::kTaken ? static_cast<std::int16_t>(std::min(steps, 32767.0f))
                                  : Bounds::kTaken;
  }

  float units;      // integer steps per unit of score
  float offset;     // |x - mean|^2, or x . mean
  float slack;      // in steps, for all rounding but that of the argument
  float precision;  // relative, of a float sum over the dimensions
};

// A tile of vectors, rotated and rounded.
class Queries {
 public:
  const Query& operator[](Index i) const { return queries_[i]; }

 private:
  friend class Screen;

  Buffer<std::int16_t> values_;
  Buffer<Query> queries_;
  Buffer<float> centred_, heads_;
};

class Screen {
 public:
  // Queries scored at once.
  static constexpr Index kRows = 6;

  Screen(ConstMatrix words, Axes axes);

  WordList pack(WordIds ids) const;

  void for_distances(ConstMatrix x, Queries& out) const { prepare(x, true, out); }
  void for_dots(ConstMatrix x, Queries& out) const { prepare(x, false, out); }

  // Fills out[j] for query rows[j], for up to kRows of them. See Bounds::reset for `wanted`.
  void score(const Queries& queries, std::span<const std::int32_t> rows, const WordList& list,
             Index wanted, Bounds* out) const;

 private:
  void prepare(ConstMatrix x, bool for_distances, Queries& out) const;
  ConstMatrix rotate(ConstMatrix x, Buffer<float>& spare) const;
  void quantise(const float* head, float squared_norm, float bias, float scale,
                std::int16_t* out) const;

  template <int Count>
  void score_rows(const std::int16_t* const* queries, const WordList& list, Bounds* out) const;

  Axes axes_;
  Index dim_;
  Index n_heads_;
  Index width_;  // heads, tail and bias, rounded up to a pair
  float precision_;
  float mean_norm_ = 0;
  float radius_ = 0;
  Buffer<std::int16_t> words_;
};

}  // namespace bovw
