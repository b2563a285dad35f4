// tests/python/test_transform.py compares each step with torchvision's.

#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

std::string tensor_with(const Transform& transform, const std::string& image, std::uint64_t seed) {
  Buffer slot(transform.image_bytes());
  std::memset(slot.data(), 0, slot.size());
  decoder_named("turbo")(transform, {})
      ->decode({.image = as_bytes(image)}, seed, {slot.data(), slot.size()});
  return std::string(as_text(slot.bytes()));
}

}  // namespace

TEST_CASE("steps depend on the seed alone, at any size, type and layout", "[decode]") {
  Random random(9);
  int changed = 0;
  for (int round = 0; round < 120; ++round) {
    CAPTURE(round);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
    const std::string image = with_orientation(jpeg(round, up_to(150), up_to(60)), up_to(8));
    const auto filter = static_cast<Interpolation>(random.below(6));
    Transform transform{up_to(40), up_to(40), Fit::stretch, static_cast<DataType>(random.below(2)),
                        static_cast<Layout>(random.below(2))};
    transform.steps = {round % 2 == 0 ? Step{steps::RandomResizedCrop{.interpolation = filter}}
                                      : Step{steps::ResizeAndCrop{40, 0, true, filter}},
                       {steps::Flip{round % 3 == 0}, 0.5}};
    const std::string plain = tensor_with(transform, image, round);
    for (const Step& step : steps_of(static_cast<Augmentation>(random.below(4))))
      transform.steps.push_back(step);
    transform.steps.push_back({steps::RandomErasing(), 0.5});
    const std::string augmented = tensor_with(transform, image, round);
    REQUIRE(augmented == tensor_with(transform, image, round));
    changed += augmented != plain ? 1 : 0;
  }
  CHECK(changed > 100);
}

TEST_CASE("steps out of order or out of range are refused by name", "[decode]") {
  const auto refusal = [](std::vector<Step> steps, Fit fit = Fit::stretch) -> std::string {
    try {
      Transform{.fit = fit, .type = DataType::uint8, .steps = std::move(steps)}.validate();
      return "";
    } catch (const UsageError& error) {
      return error.what();
    }
  };
  CHECK(refusal(steps_of(Augmentation::simclr), Fit::pad).empty());
  CHECK(
      refusal({{steps::Flip()}, {steps::RandomResizedCrop()}}).starts_with("a step that resizes"));
  CHECK(refusal({{steps::RandomResizedCrop()}}, Fit::crop).starts_with("a step that resizes"));
  CHECK(refusal({{steps::Flip(), 1.5}}).starts_with("a step's chance"));
  CHECK(refusal({{steps::RandomResizedCrop{.ratio = {0, 1}}}}).starts_with("RandomResizedCrop"));
  CHECK(refusal({{steps::TrivialAugment{1}}}).starts_with("TrivialAugment"));
  CHECK(refusal({{steps::ColorJitter{.hue = steps::Range{0, 1}}}}).starts_with("ColorJitter"));
  CHECK(refusal({{steps::GaussianBlur{4, 3}}}).starts_with("GaussianBlur"));
  CHECK(refusal({{steps::RandomErasing{.value = std::nullopt}}}).starts_with("RandomErasing"));
}

}  // namespace feedbench::test
