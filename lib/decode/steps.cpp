#include "feedbench/decode/steps.h"

namespace feedbench {
namespace {

steps::ColorJitter jitter_of(double strength, double hue) {
  const steps::Range factors{1 - strength, 1 + strength};
  return {factors, factors, factors, steps::Range{-hue, hue}};
}

}  // namespace

std::vector<Step> steps_of(Augmentation augmentation) {
  switch (augmentation) {
    case Augmentation::randaugment:
      return {{steps::RandAugment()}};
    case Augmentation::trivialaugment:
      return {{steps::TrivialAugment()}};
    case Augmentation::jitter:
      return {{jitter_of(0.4, 0.1)}};
    default:
      return {{jitter_of(0.8, 0.2), 0.8}, {steps::Grayscale(), 0.2}, {steps::GaussianBlur(), 0.5}};
  }
}

std::string augmentation_with(const std::vector<Step>& steps) {
  for (const char* name : NamesOf<Augmentation>::kNames) {
    if (steps == steps_of(parse_named<Augmentation>("augmentation", name))) return name;
  }
  return "";
}

}  // namespace feedbench
