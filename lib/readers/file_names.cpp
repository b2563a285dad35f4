#include "feedbench/readers/file_names.h"

#include <algorithm>
#include <array>

#include "feedbench/core/image_format.h"
#include "feedbench/readers/format.h"
#include "readers/label_names.h"

namespace feedbench {

using namespace std::string_view_literals;

bool is_litter(std::string_view name) {
  constexpr std::array kNames = {
      "__MACOSX"sv,     "lost+found"sv, "Thumbs.db"sv,   "desktop.ini"sv,
      "$RECYCLE.BIN"sv, "@eaDir"sv,     "__pycache__"sv, "System Volume Information"sv};
  // Closing a database's lock file would drop the locks that this process holds on it.
  return name.starts_with('.') || name == "lock.mdb" || name.ends_with("mdb-lock") ||
         std::find(kNames.begin(), kNames.end(), name) != kNames.end();
}

bool is_sidecar(std::string_view name) {
  constexpr std::array kExtensions = {"txt"sv,   "csv"sv,   "json"sv, "xml"sv,  "idx"sv,
                                      "index"sv, "md"sv,    "yaml"sv, "yml"sv,  "tsv"sv,
                                      "cache"sv, "pbtxt"sv, "cls"sv,  "jsonl"sv};
  return std::find(kExtensions.begin(), kExtensions.end(), extension_of(name)) != kExtensions.end();
}

bool has_yaml_name(std::string_view name) {
  const std::string extension = extension_of(name);
  return extension == "yaml" || extension == "yml";
}

bool has_mask_word(std::string_view name) {
  constexpr std::array kWords = {"mask",
                                 "masks",
                                 "label",
                                 "labels",
                                 "labelids",
                                 "labeltrainids",
                                 "instanceids",
                                 "annotation",
                                 "annotations",
                                 "ann",
                                 "seg",
                                 "segmentation",
                                 "segmentations",
                                 "segmentationclass",
                                 "segmentationclassaug",
                                 "segmentationobject",
                                 "gt",
                                 "gtfine",
                                 "gtcoarse",
                                 "groundtruth",
                                 "trimap",
                                 "trimaps",
                                 "depth"};
  return rank_of_name(name, kWords) != kUnrankedName;
}

bool has_image_word(std::string_view name) {
  constexpr std::array kWords = {"image", "images", "img",    "imgs",   "jpegimages",
                                 "rgb",   "photos", "frames", "leftimg"};
  return rank_of_name(name, kWords) != kUnrankedName;
}

bool has_array_name(std::string_view name) {
  const auto format = has_shard_name(name) ? format_of_file_name(name) : std::nullopt;
  return format && format_of(*format).holds_arrays();
}

bool has_shard_name(std::string_view name) {
  return !is_sidecar(name) && !has_image_extension(name) && format_of_file_name(name);
}

}  // namespace feedbench
