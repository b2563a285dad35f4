#pragma once

#include "feedbench/loader/loader.h"

/// Decoders that leave a sample's new form in Decoded::attachment, so that converting runs on the
/// loader's threads, in its order and with its handling of bad samples.
namespace feedbench {

enum class Recoding : std::uint8_t {
  keep,  ///< The bytes as they are, unchecked. Bare pixels get a Decoded size, and arrays a shape.
  keep_if_good,  ///< The bytes as they are, once they have decoded. Bare pixels become a BMP or a
                 ///< PNG.
  resize,        ///< JPEG of the output size, upright, at quality 90 and 4:2:0.
  pixels,        ///< Three planes of the output size.
  rgb,           ///< Interleaved pixels of the output size.
  ycbcr,         ///< Planes of 4:2:0, with their even size as the Decoded one.
};

/// A random crop becomes a stretch, but for `rgb`, since a copy must keep the whole picture. With a
/// `shorter_side` above 0, `resize`, `rgb` and `ycbcr` keep each image's shape: see RgbDecoder. For
/// `resize`, an upright JPEG that is small enough then keeps its bytes.
DecoderFactory recoder(Recoding recoding, int shorter_side = 0);
/// `options` with such a decoder, and with batches that suit converting what `reader` has.
LoaderOptions recoding_options(const Reader& reader, LoaderOptions options, Recoding recoding,
                               int shorter_side = 0);

/// The shorter side of copies that `transform` can still crop from; 0 if it does not crop.
int shorter_side_of_copies(const Transform& transform);

}  // namespace feedbench
