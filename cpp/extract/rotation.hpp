// A patch turned to its dominant angle.
//
// The angle is the peak of the histogram under a triangle two bins wide. The 16 bin centres are
// turned by it and their histograms interpolated from the lattice, so a descriptor costs the same
// at any bin size. Orientations are turned by a quadratic B-spline, which blurs every angle alike.
#pragma once

#include "extract/descriptor.hpp"

namespace bovw {

// Lengths are in nodes of a lattice that keeps all of its nodes, at least 2 x 2.
class TurnedPatch {
 public:
  TurnedPatch(ConstMatrix intensity, double x, double y, double bin_size);

  float angle() const { return angle_; }
  void gather(ConstMatrix histograms, const Window& window, float* bins) const;

 private:
  float angle_;
  int peak_;
  float spline_[3];
  Index offsets_[kBins];
  Eigen::Array<float, kBins, 1> right_, down_;
};

}  // namespace bovw
