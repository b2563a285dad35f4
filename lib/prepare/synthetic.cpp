#include "feedbench/prepare/synthetic.h"

#include <cmath>

#include "feedbench/core/error.h"
#include "feedbench/core/random.h"
#include "feedbench/decode/jpeg_encoder.h"
#include "feedbench/prepare/painter.h"

namespace feedbench {
namespace {

struct Recipe {
  int width = 500;
  int height = 375;
  float detail = 1;
  JpegOptions jpeg;
};

Recipe choose_recipe(SyntheticKind kind, Random& random) {
  if (kind == SyntheticKind::camera)
    return {6000, 4000, static_cast<float>(random.between(0.24, 0.42)), {93, 2, 1}};
  Recipe recipe;
  recipe.detail = static_cast<float>(std::exp(random.between(-1.1, 0.65)));
  // ImageNet is mostly Flickr's 500-pixel copies, at quality 96 without subsampling, and a tail of
  // the web.
  if (random.below(5) > 0) {
    recipe.height = random.below(3) == 0 ? 333 : 375;
    recipe.jpeg = {96, 1, 1};
  } else {
    recipe.width = static_cast<int>(std::exp(random.between(std::log(200.0), std::log(1300.0))));
    recipe.height = recipe.width * 3 / 4;
    recipe.jpeg.quality = static_cast<int>(random.between(75, 95));
  }
  if (random.below(4) == 0) std::swap(recipe.width, recipe.height);
  return recipe;
}

}  // namespace

SyntheticKind parse_synthetic_kind(const std::string& name) {
  return parse_named<SyntheticKind>("kind", name);
}

std::string make_synthetic_jpeg(SyntheticKind kind, std::uint64_t seed) {
  Random random(mix_seed(seed, static_cast<std::uint64_t>(kind)));
  const Recipe recipe = choose_recipe(kind, random);
  return encode_jpeg(
      paint_photo(recipe.width, recipe.height, {recipe.width, recipe.detail}, random), recipe.width,
      recipe.height, recipe.jpeg);
}

}  // namespace feedbench
