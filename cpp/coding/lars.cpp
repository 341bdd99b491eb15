#include "coding/lars.hpp"

#include <bit>
#include <cmath>

#include "runtime/intrinsics.hpp"

namespace bovw {
namespace {

using Doubles = Eigen::Map<Eigen::Array4d>;

// Relative to a word's squared norm: the ridge, and the largest entry that the inverse can gain or
// lose without it.
constexpr double kRidge = 5e-7;
constexpr double kLargestEntry = 1e4;
constexpr float kNever = std::numeric_limits<float>::infinity();

}  // namespace

void InverseGram::multiply_into_spare(const float* in) {
  for (Index j = 0; j < size_; j += 4) {
    Eigen::Array4d sum = Eigen::Array4d::Zero();
    for (Index i = 0; i < size_; ++i) sum += static_cast<double>(in[i]) * Doubles(row(i) + j);
    Doubles{&spare_[j]} = sum;
  }
}

void InverseGram::add_outer_product(double weight) {
  for (Index j = 0; j < size_; j += 4) {
    const Eigen::Array4d scaled = weight * Doubles(&spare_[j]);
    for (Index i = 0; i < size_; ++i) Doubles(row(i) + j) += spare_[i] * scaled;
  }
}

void InverseGram::multiply(const float* in, float* out) {
  multiply_into_spare(in);
  for (Index i = 0; i < size_; ++i) out[i] = static_cast<float>(spare_[i]);
}

bool InverseGram::append(const float* dots) {
  const Index k = size_;
  if (k == capacity_) {
    const Index larger = 2 * capacity_ + 16;
    Buffer<double> values(larger * larger, 0.0);
    for (Index i = 0; i < k; ++i) std::copy_n(row(i), k, &values[i * larger]);
    values_ = std::move(values);
    capacity_ = larger;
    spare_.resize(larger);
  }
  multiply_into_spare(dots);
  square_ = std::max<double>(dots[k], 1e-40);
  double pivot = square_, growth = 1;
  if (is_damped_) pivot += kRidge * (2 + std::sqrt(k)) * square_;
  for (Index i = 0; i < k; ++i) {
    pivot -= dots[i] * spare_[i];
    growth += spare_[i] * spare_[i];
  }
  pivot = std::max(pivot, growth * kRidge * square_);

  // The new inverse is the old one, bordered with zeros, plus (z, -1)(z, -1)' / pivot.
  if (k % 4 == 0) {
    for (Index i = 0; i < k; ++i) Doubles(row(i) + k).setZero();
    Doubles(&spare_[k]).setZero();
  }
  for (Index j = 0; j <= k; j += 4) Doubles(row(k) + j).setZero();
  spare_[k] = -1;
  ++size_;
  add_outer_product(1 / pivot);
  return is_damped_ || growth * square_ < kLargestEntry * pivot;
}

bool InverseGram::remove(Index i) {
  const bool is_accurate = !is_damped_ || row(i)[i] * square_ < kLargestEntry;
  for (Index j = 0; j < size_; j += 4) Doubles{&spare_[j]} = Doubles(row(i) + j);
  add_outer_product(-1 / spare_[i]);
  const Index last = --size_;
  for (Index j = 0; j <= last; j += 4) Doubles(row(i) + j) = Doubles(row(last) + j);
  for (Index r = 0; r < last; ++r) {
    row(r)[i] = row(r)[last];
    row(r)[last] = 0;
  }
  return is_accurate;
}

void Lars::start(WordIds others, const float* correlations, float lambda) {
  const Index k = inverse_.size();
  n_ = k + std::ssize(others);
  if (std::ssize(ids_) < n_ + kLanes) {
    const Index room = 2 * n_ + kLanes;
    ids_.resize(room);
    for (auto* values : {&coefficients_, &direction_, &gaps_, &slacks_, &rates_, &steps_}) {
      values->resize(room, 0.0f);
    }
  }
  std::copy(others.begin(), others.end(), ids_.begin() + k);
  float highest = lambda;
  for (Index j = k; j < n_; ++j) highest = std::max(highest, correlations[j]);
  for (Index i = 0; i < k; ++i) gaps_[i] = correlations[i] - lambda;
  for (Index j = k; j < n_; ++j) {
    gaps_[j] = highest - lambda;
    slacks_[j] = highest - correlations[j];
  }
}

Lars::Bend Lars::next_bend(float t, float tolerance) {
  const Index k = inverse_.size(), n = n_;
  float* steps = steps_.data();
  for (Index i = 0; i < k; ++i) {
    steps[i] = direction_[i] < 0 ? coefficients_[i] / -direction_[i] : kNever;
  }
  for (Index j = k; j < n; j += kLanes) {
    const Floats rates = load(&gaps_[j]) - load(&rates_[j]), slacks = load(&slacks_[j]).max(0.0f);
    store(&rates_[j], rates);
    store(steps + j,
          where_above(rates * t - slacks, broadcast(tolerance), slacks / rates, broadcast(kNever)));
  }
  store(steps + n, broadcast(kNever));
  Floats least = broadcast(kNever);
  for (Index j = 0; j < n; j += kLanes) least = least.min(load(steps + j));
  const float step = least.minCoeff();
  if (!(step < t)) return {t, -1};
  Index word = 0;
  for (Index j = (n - 1) / kLanes * kLanes; j >= 0; j -= kLanes) {
    const int lane = std::countr_one(bits_above(load(steps + j), broadcast(step)));
    word = lane < kLanes ? j + lane : word;
  }
  return {step, word};
}

void Lars::advance(float step) {
  const Index k = inverse_.size();
  for (Index i = 0; i < k; i += kLanes) {
    store(&coefficients_[i], (load(&coefficients_[i]) + step * load(&direction_[i])).max(0.0f));
  }
  for (Index j = k; j < n_; j += kLanes)
    store(&slacks_[j], load(&slacks_[j]) - step * load(&rates_[j]));
}

void Lars::exchange(Index i, Index j) {
  std::swap(ids_[i], ids_[j]);
  std::swap(gaps_[i], gaps_[j]);
  std::swap(slacks_[i], slacks_[j]);
}

}  // namespace bovw
