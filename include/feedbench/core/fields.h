#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "feedbench/core/geometry.h"

namespace feedbench {

/// Something that is stored with an image: a tar member, a feature, a column or a file beside it.
struct SampleField {
  using Texts = std::vector<std::string>;  ///< Or any bytes.
  using Integers = std::vector<std::int64_t>;
  using Floats = std::vector<float>;
  using Doubles = std::vector<double>;

  std::string name;
  std::variant<Texts, Integers, Floats, Doubles> values;
  bool is_text = false;  ///< Its format says that its Texts are text, and not just bytes.
  bool is_list = false;  ///< Its format says that it is a list, even if it has one value.
  /// Of a mask or another file with a place of its own: where a copy of it belongs, as
  /// Reader::file_name has it for the image.
  std::string file_name;
  bool is_array = false;  ///< Its one text is a .npy file, which `parse_npy` takes.

  /// As a file would hold it: one text as it is, one number in digits, and several numbers as a
  /// JSON list. Several texts become a file each, whose names end in ".0", ".1" and so on.
  std::vector<std::pair<std::string, std::string>> as_files() const;

  /// Of its values.
  std::size_t size_bytes() const;
};

/// The fields that are wanted.
struct FieldChoice {
  /// Only by its name does one get a field that gave the sample its image, key or label.
  bool has_named(std::string_view name) const {
    return std::find(names.begin(), names.end(), name) != names.end();
  }
  bool takes(std::string_view name) const { return names.empty() || has_named(name); }

  std::vector<std::string> names;  ///< Empty: all.
};

/// All that belongs to a sample besides its image and its label.
struct Extras {
  std::string key;  ///< Its own name in its shard; empty if it has none.
  /// In a tar, what follows the key in the names of its image and its label.
  std::string image_field;
  std::string label_field;
  std::vector<SampleField> fields;
  /// What coordinates in its fields count in, where its layout says so.
  std::optional<PixelSpace> pixel_space;

  /// Null if there is none.
  const SampleField* find(std::string_view name) const;
};

}  // namespace feedbench
