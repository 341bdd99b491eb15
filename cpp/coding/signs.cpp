#include "coding/signs.hpp"

#include <cmath>

namespace bovw {
namespace {

class WithoutSigns final : public Coder {
 public:
  WithoutSigns(CoderHandle coder, bool apart)
      : coder_(std::move(coder)), shift_(apart ? static_cast<WordId>(coder_->n_words()) : 0) {}

  Index n_words() const override { return coder_->n_words() + shift_; }
  Index dim() const override { return coder_->dim(); }
  Index tile_size() const override { return coder_->tile_size(); }

  void code(ConstMatrix descriptors, Codes& out) const override {
    coder_->code(descriptors, out);
    require(!out.is_dense(), "dense codes have no signs");
    for (std::size_t e = 0; e < out.values.size(); ++e) {
      out.words[e] += out.values[e] < 0 ? shift_ : 0;
      out.values[e] = std::abs(out.values[e]);
    }
  }

 private:
  CoderHandle coder_;
  WordId shift_;
};

}  // namespace

CoderHandle without_signs(CoderHandle coder, bool apart) {
  require(coder != nullptr, "no coder");
  return std::make_shared<WithoutSigns>(std::move(coder), apart);
}

}  // namespace bovw
