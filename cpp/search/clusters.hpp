// Dilated clusters (Koniusz et al., sec. 2.7): a descriptor meets only the words near its nearest
// parent. A tile is sorted by parent, so that each group meets one packed list of words.
#pragma once

#include <vector>

#include "search/centred.hpp"
#include "search/table.hpp"

namespace bovw {

// The rows of a tile, sorted by the list of words that they meet.
struct Groups {
  std::vector<std::int32_t> rows;
  std::vector<Index> offsets;

  Index size() const { return std::ssize(offsets) - 1; }
  std::span<const std::int32_t> operator[](Index group) const {
    return {rows.data() + offsets[group], rows.data() + offsets[group + 1]};
  }
  // Stable, by counting.
  void sort(std::span<const std::int32_t> labels, Index n_groups);
};

class Clusters {
 public:
  // Each parent's cluster is its `dilation` nearest words.
  Clusters(ConstMatrix words, ConstMatrix parents, Index dilation);

  Index size() const { return parents_.size(); }
  Index dim() const { return parents_.dim(); }
  Index n_words() const { return n_words_; }
  Index dilation() const { return dilation_; }
  WordIds operator[](Index parent) const {
    return WordIds(members_).subspan(parent * dilation_, dilation_);
  }

  void find_parents(ConstMatrix x, std::int32_t* out) const;

 private:
  Index n_words_;
  Index dilation_;
  std::vector<WordId> members_;
  CentredWords parents_;
};

}  // namespace bovw
