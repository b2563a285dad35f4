#pragma once

#include "feedbench/loader/loader.h"

/// Decoders that leave a sample's new form in Decoded::attachment, so that converting runs on the
/// loader's threads, in its order and with its handling of bad samples.
namespace feedbench {

enum class Recoding : std::uint8_t {
  keep,          ///< The bytes as they are, unchecked. Only bare pixels get a Decoded size.
  keep_if_good,  ///< The bytes as they are, once they have decoded. Bare pixels become a BMP.
  resize,        ///< JPEG of the output size, upright, at quality 90 and 4:2:0.
  pixels,        ///< Three planes of the output size.
  video,  ///< As `resize`, but what a VideoWriter takes, with its even size as the Decoded one.
};

/// `options` with such a decoder, and with batches that suit converting. A random crop becomes a
/// stretch, since a copy must keep the whole picture.
LoaderOptions recoding_options(LoaderOptions options, Recoding recoding);
/// With a `shorter_side` above 0, `resize` and `video` keep each image's shape instead: see
/// RgbDecoder. An upright JPEG that is small enough keeps its bytes.
LoaderOptions recoding_options(LoaderOptions options, Recoding recoding, int shorter_side);

/// The shorter side of copies that `transform` can still crop from; 0 if it does not crop.
int shorter_side_of_copies(const Transform& transform);

}  // namespace feedbench
