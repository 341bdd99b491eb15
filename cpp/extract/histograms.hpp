// The orientation histogram of a spatial bin of width b, centred on (u, v):
//
//   h_o(u, v) = sum over pixels of T(x - u) T(y - v) |g| max(0, 1 - |angle(g) / 45 degrees - o|),
//
// where g is the smoothed channel's gradient, repeated past the edges, and T(d) = max(0, 1 -
// |d|/b).
//
// Bin centres lie on a lattice whose spacing divides b. T is linear between its nodes, so each row
// of pixels is added to just two rows of nodes, and all later work is done on those, only where a
// bin centre lies. Every sum is local and has no negative term, so nothing drifts or cancels.
#pragma once

#include <vector>

#include "runtime/view.hpp"

namespace bovw {

inline constexpr int kOrientations = 8;
inline constexpr Index kMaxSpacing = 16;

// Bin centres along one side of the image, at origin + spacing * node. None is outside the image.
struct Centres {
  double origin = 0;         // in whole or half pixels
  std::vector<Index> nodes;  // ascending
};

struct Lattice {
  Index bin_size = 1;
  Index spacing = 1;  // divides bin_size; at most kMaxSpacing
  Centres x, y;
};

// Writes the histograms of the centres y.nodes[first], y.nodes[first + 1] ... into the rows of
// `out`, kOrientations values for each of x.nodes. A row's bytes do not depend on `first`.
void compute_histograms(ConstMatrix channel, double sigma, const Lattice& lattice, Index first,
                        Matrix out);

}  // namespace bovw
