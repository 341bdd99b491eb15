// What every pooling is: a running summary of one region's codes, fed a tile at a time.
#pragma once

#include <memory>

#include "coding/coder.hpp"

namespace bovw {

// Consecutive rows of a tile. On a grid, a region's rows come in a few long runs.
struct Run {
  Index begin;
  Index end;
};

class Summary {
 public:
  virtual ~Summary() = default;

  // `descriptors` are the coder's input, for summaries of more than the codes.
  virtual void add(const Codes& codes, ConstMatrix descriptors, std::span<const Run> runs) = 0;
  // Writes the region's vector. `count` > 0 is its number of descriptors, flat ones included.
  virtual void finish(Index count, float* out) const = 0;
};

class Pooling {
 public:
  virtual ~Pooling() = default;

  // The length of a region's vector, in each of n_blocks() blocks. A block is a signature of its
  // own: it gathers its part of every region, and is normalised alone.
  virtual Index length(Index n_words) const { return n_words; }
  virtual Index n_blocks() const { return 1; }
  virtual std::unique_ptr<Summary> start(Index n_words) const = 0;
};

using PoolingHandle = std::shared_ptr<const Pooling>;

}  // namespace bovw
