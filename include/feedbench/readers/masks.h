#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feedbench/readers/reader.h"

/// Which of a sample's fields is its mask.
namespace feedbench {

/// What a Loader calls the class ids of each sample's mask.
inline constexpr std::string_view kMaskField = "mask";

bool is_named_as_mask(const std::string& field);

/// Of the `names` of fields that hold images, those of the masks: one name, with each extension
/// that it comes in. Without a `key` it is the one that most sounds like class ids, and there may
/// be none. Throws UsageError, which starts with `path`, if the key is none of them.
std::vector<std::string> choose_mask_fields(const std::vector<std::string>& names,
                                            const std::string& key, const std::string& path);

/// The one of `mask_fields` that a sample has; null if it has none.
const SampleField* find_mask(const Extras* extras, const std::vector<std::string>& mask_fields);

/// A reader whose records have their masks as they are stored, and which keeps `reader` alive; or
/// `reader` itself.
std::shared_ptr<const Reader> with_stored_masks(std::shared_ptr<const Reader> reader);

}  // namespace feedbench
