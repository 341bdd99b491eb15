// Where the patches of one scale lie, and which bin centres they need.
//
// A patch's outer bin centres are 3 b apart, and upright patches keep them inside the image. Their
// grid starts in the top left corner. Patches that will be turned have as many places, but their
// grid and their lattice are centred, so that a quarter turn of the image maps both onto
// themselves.
#pragma once

#include <array>

#include "extract/histograms.hpp"

namespace bovw {

struct GridSide {
  Index count = 0;
  double first_centre = 0;  // in pixels
  // For each upright patch, the places of its bins among the lattice's centres.
  std::vector<std::array<Index, 4>> bins;
};

struct PatchGrid {
  // The image must hold at least one patch.
  PatchGrid(Index height, Index width, Index bin_size, Index patch_step, bool turned);

  Index size() const { return x.count * y.count; }

  Index step;
  Lattice lattice;
  GridSide x, y;
};

}  // namespace bovw
