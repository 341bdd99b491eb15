// The coders that weigh a descriptor's l nearest words have all but the weights in common.
#pragma once

#include "coding/coder.hpp"
#include "search/nearest.hpp"

namespace bovw {

class LocalCoder : public Coder {
 public:
  LocalCoder(IndexHandle index, Index n_neighbors) : index_(std::move(index)), l_(n_neighbors) {
    require(index_ && l_ > 0 && l_ <= index_->list_size(), "more neighbours than words");
  }

  Index n_words() const final { return table().size(); }
  Index dim() const final { return table().dim(); }
  Index tile_size() const final { return index_->tile_size(); }

  void code(ConstMatrix descriptors, Codes& out) const final {
    out.reset(descriptors.rows, l_);
    const Rows<WordId> words{out.words.data(), descriptors.rows, l_};
    const Matrix values{out.values.data(), descriptors.rows, l_};
    find_nearest(*index_, descriptors, words, values);
    weigh(descriptors, words, values);
  }

 protected:
  const WordTable& table() const { return index_->table(); }

  // Turns the squared distances in `values`, nearest first, into codes. Its rows are contiguous.
  virtual void weigh(ConstMatrix descriptors, Rows<const WordId> words, Matrix values) const = 0;

 private:
  IndexHandle index_;
  Index l_;
};

}  // namespace bovw
