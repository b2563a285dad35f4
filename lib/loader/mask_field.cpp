#include "loader/mask_field.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/mask.h"

namespace feedbench {
namespace {

Mask decoded_mask(const SampleField& stored, const Limits& limits) {
  try {
    return {as_bytes(std::get<SampleField::Texts>(stored.values)[0]), limits};
  } catch (const Error& error) {
    throw Error(fmt::format("its mask: {}", error.what()));
  }
}

}  // namespace

MaskField::MaskField(std::vector<std::string> stored_names, bool is_optional,
                     const LoaderOptions& options)
    : stored_names_(std::move(stored_names)),
      is_optional_(is_optional),
      takes_any_(options.takes_any_mask),
      slot_width_(options.transform.width),
      limits_(options.limits) {}

void MaskField::write_ids(const SampleField* stored, Decoded& image, int width,
                          std::span<std::int64_t> ids) const {
  if (stored == nullptr) return std::fill(ids.begin(), ids.end(), Mask::kPadding);
  const Mask mask = decoded_mask(*stored, limits_);
  if (image.width > 0 && !mask.fits(image)) {
    throw Error(fmt::format("its mask is {} x {}, and the image {} x {}", mask.width(),
                            mask.height(), image.width, image.height));
  }
  if (!takes_any_ && !mask.is_exact())
    throw Error("its mask has a palette or 16 bits, whose ids only a PNG gives: convert the masks");
  if (!takes_any_ && mask.has_colours()) {
    throw Error(fmt::format("its mask holds colours, and no class ids; the field {} gives its file",
                            quoted_name("stored:" + stored->name)));
  }
  mask.write_ids(image, width, ids);
  if (image.warning.empty()) image.warning = mask.doubt_about(image);
}

std::optional<SampleField> MaskField::follow(Sample& sample, std::span<std::int64_t> slot) const {
  const SampleField* stored = find_mask(sample.extras.get(), stored_names_);
  if (stored == nullptr && !is_optional_) throw Error("it has no mask");
  if (stored != nullptr)
    sample.encoded_bytes += std::get<SampleField::Texts>(stored->values)[0].size();
  Decoded& image = sample.decoded;
  if (image.array.shape) return stored != nullptr ? std::optional(*stored) : std::nullopt;
  if (!slot.empty()) write_ids(stored, image, slot_width_, slot);
  if (!slot.empty() || image.output_width == 0) return std::nullopt;

  const ArrayShape shape{{ElementType::Kind::integer, sizeof(std::int64_t)},
                         {static_cast<std::uint64_t>(image.output_height),
                          static_cast<std::uint64_t>(image.output_width)}};
  std::vector<std::int64_t> ids(shape.elements());
  write_ids(stored, image, image.output_width, ids);
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(ids.data()), shape.size_bytes());
  return SampleField{.values = SampleField::Texts{as_npy(shape, bytes)}, .is_array = true};
}

LoaderOptions with_masks_of(const Reader& reader, LoaderOptions options) {
  if (!options.fields.empty() || reader.mask_fields().empty()) return options;
  options.fields = {std::string(kMaskField)};
  options.takes_any_mask = true;
  return options;
}

}  // namespace feedbench
