// The l words nearest to each descriptor, exactly; ties go to the lower index.
//
// The words with the highest bounds are measured first. The l-th of their distances then rules out
// all but a few of the others (see screen.hpp), and only those few are measured too.
#pragma once

#include "search/index.hpp"

namespace bovw {

// Fills row i of `words` and `distances` (squared), nearest first. l is words.cols.
void find_nearest(const WordIndex& index, ConstMatrix x, Rows<WordId> words, Matrix distances);

}  // namespace bovw
