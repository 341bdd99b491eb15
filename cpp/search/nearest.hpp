// The l words nearest to each descriptor, exactly; ties go to the lower index.
//
// The words with the highest bounds are measured first. The l-th of their distances then rules out
// all but a few of the others (see screen.hpp), and only those few are measured too.
#pragma once

#include "search/index.hpp"

namespace bovw {

// Fills row i of `words` and `distances` (squared), nearest first. l is words.cols.
void find_nearest(const WordIndex& index, ConstMatrix x, Rows<WordId> words, Matrix distances);

// The same for l = 1, when `words` comes in holding good guesses. The index must have no clusters.
void update_nearest(const WordIndex& index, ConstMatrix x, WordId* words, float* distances);

}  // namespace bovw
