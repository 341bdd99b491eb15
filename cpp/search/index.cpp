#include "search/index.hpp"

#include <numeric>

#include "runtime/parallel.hpp"

namespace bovw {

WordIndex::WordIndex(ConstMatrix words, Axes axes, std::shared_ptr<const Clusters> clusters)
    : table_(words), screen_(words, std::move(axes)), clusters_(std::move(clusters)) {
  if (!clusters_) {
    std::vector<WordId> all(words.rows);
    std::iota(all.begin(), all.end(), 0);
    lists_.push_back(screen_.pack(all));
    return;
  }
  require(clusters_->dim() == words.cols && words.rows % clusters_->n_words() == 0,
          "the clusters belong to other words");
  lists_.resize(clusters_->size());
  parallel_for(clusters_->size(), [&](Index parent) {
    std::vector<WordId> ids;
    for (Index copy = 0; copy < words.rows; copy += clusters_->n_words()) {
      for (const WordId id : (*clusters_)[parent]) ids.push_back(static_cast<WordId>(copy + id));
    }
    lists_[parent] = screen_.pack(ids);
  });
}

void WordIndex::group(ConstMatrix x, Groups& out) const {
  thread_local std::vector<std::int32_t> parents;
  parents.assign(x.rows, 0);
  if (clusters_) clusters_->find_parents(x, parents.data());
  out.sort(parents, std::ssize(lists_));
}

}  // namespace bovw
