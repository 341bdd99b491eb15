#include "coding/hard.hpp"

#include <algorithm>

#include "coding/local.hpp"

namespace bovw {
namespace {

class HardAssignment final : public LocalCoder {
 public:
  explicit HardAssignment(IndexHandle index) : LocalCoder(std::move(index), 1) {}

 private:
  void weigh(ConstMatrix, Rows<const WordId>, Matrix values) const override {
    std::fill_n(values.data, values.rows, 1.0f);
  }
};

}  // namespace

CoderHandle hard_assignment(IndexHandle index) {
  return std::make_shared<HardAssignment>(std::move(index));
}

}  // namespace bovw
