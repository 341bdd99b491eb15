// The poolings of Koniusz et al., sec. 3, over the m codes c of one word in one region:
//
//     Avg     mean(c)                     eq. 13        MaxExp  1 - (1 - mean(c))^N     eq. 17
//     Max     max(c)                      eq. 14        ExaPro  1 - prod(1 - c)         eq. 18
//     LpNorm  mean(c^p)^(1 / p)           eq. 15        Gamma   mean(c)^gamma           eq. 19
//     MixOrd  the s-th largest c                        AxMin   min(1, beta mean(c))    eq. 21
//
// Codes are non-negative. With top_n > 0, only a word's top_n largest codes are pooled, zeros
// included. An N or beta of 0 stands for m.
#pragma once

#include <vector>

#include "pooling/pooling.hpp"

namespace bovw {

PoolingHandle average(Index top_n);
PoolingHandle lp_norm(double p, Index top_n);
PoolingHandle max_exp(double n_bar, Index top_n);
PoolingHandle exa_pro(Index top_n);
PoolingHandle gamma_correction(double gamma, Index top_n);
PoolingHandle ax_min(double beta, Index top_n);
// A block for each order. Max is the order 1.
PoolingHandle mixed_order(std::vector<Index> orders);

}  // namespace bovw
