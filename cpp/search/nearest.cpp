#include "search/nearest.hpp"

#include <algorithm>
#include <bit>

#include "runtime/parallel.hpp"

namespace bovw {
namespace {

// A distance's bits above a word's index: non-negative floats order as their bits do.
using Key = std::uint64_t;

// The l least keys so far, in order.
class Shortlist {
 public:
  void reset(Index l) {
    l_ = l;
    keys_.assign(l, Key{0x7fffffff} << 32);
  }

  void offer(const WordTable& table, const float* x, WordIds ids) {
    const Index n = std::ssize(ids);
    if (std::ssize(distances_) < n + 3) distances_.resize(n + 3), better_.resize(n + 3);
    table.squared_distances(x, ids, distances_.data());
    const Key worst = keys_.back();
    Index n_better = 0;
    for (Index i = 0; i < n; ++i) {
      const Key key = Key{std::bit_cast<std::uint32_t>(distances_[i])} << 32 | ids[i];
      better_[n_better] = key;
      n_better += key < worst;
    }
    if (l_ > kLongestInsertion) {
      keys_.insert(keys_.end(), better_.begin(), better_.begin() + n_better);
      std::nth_element(keys_.begin(), keys_.begin() + l_ - 1, keys_.end());
      keys_.resize(l_);
      std::sort(keys_.begin(), keys_.end());
      return;
    }
    for (Index i = 0; i < n_better; ++i) {
      Key key = better_[i];
      for (Key& held : keys_) {
        const Key least = key < held ? key : held;
        key ^= held ^ least;
        held = least;
      }
    }
  }

  WordId word(Index rank) const { return static_cast<WordId>(keys_[rank] & 0x7fffffff); }
  float distance(Index rank) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(keys_[rank] >> 32));
  }

 private:
  static constexpr Index kLongestInsertion = 32;

  Index l_ = 0;
  std::vector<Key> keys_;
  Buffer<Key> better_;
  Buffer<float> distances_;
};

struct Scratch {
  Buffer<float> padded;
  Queries queries;
  Groups groups;
  Bounds bounds[Screen::kRows];
  Shortlist shortlist;
};

void search_tile(const WordIndex& index, ConstMatrix x, Rows<WordId> words, Matrix distances) {
  thread_local Scratch scratch;
  auto& [padded, queries, groups, bounds, shortlist] = scratch;
  const Index l = words.cols;
  // Measuring comes in fours, and a few spare words give a tighter limit.
  const Index n_first = l == 1 ? 1 : round_up(l + 1, 4) - 1;
  x = index.table().pad(x, padded);
  index.screen().for_distances(x, queries);
  index.group(x, groups);
  for (Index group = 0; group < groups.size(); ++group) {
    for (auto rest = groups[group]; !rest.empty();) {
      const auto rows = rest.first(std::min<std::size_t>(Screen::kRows, rest.size()));
      rest = rest.subspan(rows.size());
      index.screen().score(queries, rows, index.list(group), n_first, bounds);
      for (std::size_t r = 0; r < rows.size(); ++r) {
        const Index i = rows[r];
        shortlist.reset(l);
        const std::int16_t first_limit = bounds[r].limit_for(n_first);
        shortlist.offer(index.table(), x[i], bounds[r].take_above(first_limit));
        const std::int16_t limit = queries.limit_for_distance(i, shortlist.distance(l - 1));
        if (limit < first_limit) shortlist.offer(index.table(), x[i], bounds[r].take_above(limit));
        for (Index rank = 0; rank < l; ++rank) {
          words[i][rank] = shortlist.word(rank);
          distances[i][rank] = shortlist.distance(rank);
        }
      }
    }
  }
}

}  // namespace

void find_nearest(const WordIndex& index, ConstMatrix x, Rows<WordId> words, Matrix distances) {
  require(words.cols > 0 && words.cols <= index.list_size(), "more neighbours than words");
  const Index tile = index.tile_size();
  parallel_for(ceil_div(x.rows, tile), [&](Index t) {
    const Index first = t * tile, n = std::min(tile, x.rows - first);
    search_tile(index, x.slice(first, n), words.slice(first, n), distances.slice(first, n));
  });
}

}  // namespace bovw
