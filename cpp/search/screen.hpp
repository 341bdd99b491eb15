// Upper bounds on x . w, or on x . w - |w|^2 / 2 (which orders words as distance does), for all
// words w at a fraction of the cost of a matrix product.
//
// Centre the words and split each vector into its coordinates h on the leading principal axes and a
// tail t. By Cauchy-Schwarz,
//
//     x . w  <=  h_x . h_w + |t_x| |t_w|,
//
// itself a short dot product, with the tail's norm as one more axis and -|w|^2 / 2 as another. It
// is taken in 8- or 16-bit integers, and the limits below allow for every rounding, so a word that
// the screen rules out is truly out.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "search/axes.hpp"
#include "search/score.hpp"

namespace bovw {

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
  Buffer<float> centred_, shortened_;
};

class Screen {
 public:
  static constexpr Index kRows = WordList::kRows;

  Screen(ConstMatrix words, Axes axes);

  WordList pack(WordIds ids) const;

  void for_distances(ConstMatrix x, Queries& out) const { prepare(x, true, out); }
  void for_dots(ConstMatrix x, Queries& out) const { prepare(x, false, out); }

  // Fills out[j] for query rows[j], for up to kRows of them. See Bounds::reset for `wanted`.
  void score(const Queries& queries, std::span<const std::int32_t> rows, const WordList& list,
             Index wanted, Bounds* out) const;

 private:
  struct Rounded {
    float scale;
    float slack;  // the most that rounding takes from a product
  };

  Matrix shorten(ConstMatrix x, bool less_mean, float* squares, Queries& scratch) const;
  void round_words(ConstMatrix shortened);
  void prepare(ConstMatrix x, bool for_distances, Queries& out) const;
  Rounded round_query(const float* shortened, float length, float word_length,
                      std::int16_t* out) const;
  Index query_size() const { return stride_ + 2; }

  Axes axes_;
  Index dim_;
  Index n_heads_;
  Index width_;   // heads, tail and bias, rounded up to a pair
  Index stride_;  // and to whole vectors
  float float_error_;
  Precision precision_ = Precision::kShorts;
  float mean_norm_ = 0;
  // The bias axis holds `bias_` in a query, and (middle_ - |w|^2) / 2 bias_ in a word.
  float bias_ = 0;
  float middle_ = 0;
  // Of the rounded words: their scale, and their greatest length (with and without bias) and error.
  float word_scale_ = 0;
  float word_lengths_[2] = {};
  float word_error_ = 0;
  Index n_words_;
  Buffer<std::int16_t> words_;
};

}  // namespace bovw
