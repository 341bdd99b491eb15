#include "extract/patch_grid.hpp"

#include <algorithm>
#include <numeric>

namespace bovw {
namespace {

Index largest_divisor(Index n, Index at_most) {
  Index divisor = std::min(at_most, kMaxSpacing);
  while (n % divisor != 0) --divisor;
  return divisor;
}

void lay_upright(Index bin, Index step, Index spacing, GridSide& side, Centres& centres) {
  side.first_centre = 1.5 * bin;
  const Index patch_nodes = step / spacing, bin_nodes = bin / spacing;
  std::vector<Index> places((side.count - 1) * patch_nodes + 3 * bin_nodes + 1, 0);
  for (Index i = 0; i < side.count; ++i) {
    for (Index k = 0; k < 4; ++k) places[i * patch_nodes + k * bin_nodes] = 1;
  }
  for (Index node = 0; node < std::ssize(places); ++node) {
    if (!places[node]) continue;
    places[node] = std::ssize(centres.nodes);
    centres.nodes.push_back(node);
  }
  side.bins.resize(side.count);
  for (Index i = 0; i < side.count; ++i) {
    for (Index k = 0; k < 4; ++k) side.bins[i][k] = places[i * patch_nodes + k * bin_nodes];
  }
}

void lay_centred(Index length, Index step, Index spacing, GridSide& side, Centres& centres) {
  const Index span = length - 1;
  side.first_centre = 0.5 * (span - (side.count - 1) * step);
  centres.origin = 0.5 * (span % spacing);
  centres.nodes.resize(span / spacing + 1);
  std::iota(centres.nodes.begin(), centres.nodes.end(), 0);
}

}  // namespace

PatchGrid::PatchGrid(Index height, Index width, Index bin_size, Index patch_step, bool turned)
    : step(patch_step) {
  x.count = (width - 1 - 3 * bin_size) / step + 1;
  y.count = (height - 1 - 3 * bin_size) / step + 1;
  lattice.bin_size = bin_size;
  if (turned) {
    // Interpolating between nodes a third of a bin apart widens a bin by only 5%.
    lattice.spacing = largest_divisor(bin_size, std::max<Index>(bin_size / 3, 2));
    lay_centred(width, step, lattice.spacing, x, lattice.x);
    lay_centred(height, step, lattice.spacing, y, lattice.y);
  } else {
    lattice.spacing = largest_divisor(std::gcd(bin_size, step), kMaxSpacing);
    lay_upright(bin_size, step, lattice.spacing, x, lattice.x);
    lay_upright(bin_size, step, lattice.spacing, y, lattice.y);
  }
}

}  // namespace bovw
