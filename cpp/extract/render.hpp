// Decoded pixels to the image that extractors take: floats in [0, 1], grey or not, of a given size.
//
// Resizing is bicubic (Keys, a = -1/2), with the filter widened when shrinking, as in Pillow. Each
// pass only adds up whole rows, and a transpose stands between the two. What is added are
// differences from the middle row, so a constant area stays exactly constant.
#pragma once

#include "extract/channels.hpp"

namespace bovw {

// `out` has a row of width x `depth` values for each row of pixels. A depth of 1 makes RGB grey.
template <class Sample>
void render(const Pixels<Sample>& image, Index depth, Matrix out);

}  // namespace bovw
