// A diagonal Gaussian mixture by expectation-maximisation.
//
// A round is the Fisher vector's own work: sparse posteriors, then moments about the current means.
// No descriptors-by-components matrix exists, and the new variances suffer no cancellation.
//
// Posteriors under 0.01 / K, which is VLFeat's cut, are left out, but none above 1e-4.
// No variance falls below `floor` times the data's own variance in that dimension.
#pragma once

#include <vector>

#include "coding/posteriors.hpp"

namespace bovw {

struct Mixture {
  std::vector<float> means, variances, weights;
  Index rounds = 0;

  MixtureView view() const;
};

// Starts with `words` as the means, and the spread and share of the rows nearest to each. Stops
// after `max_rounds`, which may be 0, or once a round changes the mean log-likelihood by less than
// `tolerance`.
Mixture fit_mixture(ConstMatrix x, ConstMatrix words, double floor, Index max_rounds,
                    double tolerance);

double mean_log_likelihood(const MixtureView& mixture, ConstMatrix x);

}  // namespace bovw
