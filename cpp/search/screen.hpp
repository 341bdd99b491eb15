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

#include <vector>

#include "search/axes.hpp"
#include "search/bounds.hpp"

namespace bovw {

// Some of the words, packed for scoring.
struct WordList {
  std::vector<WordId> ids;
  Buffer<std::int16_t> packed;  // [block][pair of axes][even words, odd words][word][axis]
};

// A tile of vectors, rotated and rounded.
class Queries {
 public:
  // The limit that a word's bound exceeds if its squared distance to query i is at most `distance`,
  // or, for queries made by Screen::for_dots, if its dot product is at least `dot`.
  std::int16_t limit_for_distance(Index i, float distance) const;
  std::int16_t limit_for_dot(Index i, float dot) const;

 private:
  friend class Screen;
  struct Scale {
    float units;   // integer steps per unit of score
    float offset;  // |x - mean|^2, or x . mean
    float size;    // of the terms of `offset`, for its rounding error
  };

  std::int16_t limit(const Scale& scale, float score, float size) const;

  Buffer<std::int16_t> values_;
  std::vector<Scale> scales_;
  float slack_ = 0;
  float precision_ = 0;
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
