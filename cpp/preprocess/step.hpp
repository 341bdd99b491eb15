// Maps of single descriptors that come between the extractor and the coder.
#pragma once

#include <memory>

#include "runtime/view.hpp"

namespace bovw {

class Step {
 public:
  virtual ~Step() = default;

  virtual Index output_dim(Index input_dim) const = 0;
  // `positions` holds an (x, y) for each row, or is null.
  virtual void apply(ConstMatrix in, const float* positions, Matrix out) const = 0;
};

using StepHandle = std::shared_ptr<const Step>;

// axes (x - mean). Whitening is in the axes' lengths.
StepHandle projection(std::span<const float> mean, ConstMatrix axes);

// x / |x|; zero stays zero.
StepHandle unit_length();

// (sqrt(1 - weight) x, sqrt(weight) position): spatial coordinate coding, Koniusz et al., sec. 4.1.
StepHandle spatial_coordinates(double weight);

// One step over any number of rows, in parallel.
void apply_all(const Step& step, ConstMatrix in, const float* positions, Matrix out);

// Scales `values` to unit length, unless they are all zero.
void normalise(std::span<float> values);

}  // namespace bovw
