// A vocabulary made ready for search: its table, its screen and its lists of words.
#pragma once

#include <memory>

#include "search/clusters.hpp"
#include "search/screen.hpp"

namespace bovw {

class WordIndex {
 public:
  // The share of the words' variance that the screen scores exactly, when looking for neighbours.
  static constexpr double kShare = 0.905;

  // Without clusters there is one list, of all words. With them, word k is in the lists of the
  // clusters that hold word k % clusters->n_words(), which lets a coder append copies of the words.
  explicit WordIndex(ConstMatrix words, std::shared_ptr<const Clusters> clusters = nullptr,
                     double share = kShare)
      : WordIndex(words, Axes(words, share, clusters ? clusters->dilation() : words.rows),
                  clusters) {}
  WordIndex(ConstMatrix words, Axes axes, std::shared_ptr<const Clusters> clusters = nullptr);

  const WordTable& table() const { return table_; }
  const Screen& screen() const { return screen_; }
  const WordList& list(Index group) const { return lists_[group]; }
  Index list_size() const { return lists_[0].size(); }

  // Descriptors to search at once: more with clusters, so that the groups are not too small.
  Index tile_size() const { return clusters_ ? 1536 : 384; }

  void group(ConstMatrix x, Groups& out) const;

 private:
  WordTable table_;
  Screen screen_;
  std::shared_ptr<const Clusters> clusters_;
  std::vector<WordList> lists_;
};

}  // namespace bovw
