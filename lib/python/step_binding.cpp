#include "python/step_binding.h"

namespace feedbench {
namespace {

class GivenStep {
 public:
  explicit GivenStep(const py::dict& given) : given_(given) {}

  template <class Value>
  Value get(const char* key, Value value = {}) const {
    take_from(given_, key, value);
    return value;
  }

  std::optional<steps::Range> range(const char* key) const {
    const auto ends = get<std::optional<std::array<double, 2>>>(key);
    return ends ? std::optional(steps::Range{(*ends)[0], (*ends)[1]}) : std::nullopt;
  }

  Interpolation filter() const {
    return parse_named<Interpolation>("interpolation", get<std::string>("interpolation"));
  }

  decltype(Step::operation) operation() const {
    using namespace steps;
    const auto kind = get<std::string>("kind");
    const auto fill = get<std::array<std::uint8_t, 3>>("fill");
    const auto kernel = get<std::array<int, 2>>("kernel");
    if (kind == "crop")
      return RandomResizedCrop{range("scale").value(), range("ratio").value(), filter()};
    if (kind == "resize")
      return ResizeAndCrop{get<int>("width"), get<int>("height"), get<bool>("is_random"), filter()};
    if (kind == "flip") return Flip{get<bool>("is_vertical")};
    if (kind == "randaugment")
      return RandAugment{get<int>("operations"), get<int>("magnitude"), get<int>("bins"), filter(),
                         fill};
    if (kind == "trivialaugment") return TrivialAugment{get<int>("bins"), filter(), fill};
    if (kind == "jitter")
      return ColorJitter{range("brightness"), range("contrast"), range("saturation"), range("hue")};
    if (kind == "grayscale") return Grayscale();
    if (kind == "solarize") return Solarize{get<double>("threshold")};
    if (kind == "blur") return GaussianBlur{kernel[0], kernel[1], range("sigma").value()};
    return RandomErasing{range("scale").value(), range("ratio").value(),
                         get<std::optional<std::array<float, 3>>>("value")};
  }

 private:
  const py::dict& given_;
};

}  // namespace

Step step_from(const py::dict& given) {
  const GivenStep step(given);
  return {step.operation(), step.get<double>("chance", 1)};
}

}  // namespace feedbench
