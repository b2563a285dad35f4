#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace feedbench {

/// Something that is stored with an image: a tar member, a feature, a column or a file beside it.
struct SampleField {
  using Texts = std::vector<std::string>;  ///< Or any bytes.
  using Integers = std::vector<std::int64_t>;
  using Floats = std::vector<float>;

  std::string name;
  std::variant<Texts, Integers, Floats> values;

  /// As a file would hold it: one text as it is, one number in digits, and several numbers as a
  /// JSON list. Several texts become a file each, whose names end in ".0", ".1" and so on.
  std::vector<std::pair<std::string, std::string>> as_files() const;
};

/// All that belongs to a sample besides its image and its label.
struct Extras {
  std::string key;  ///< Its own name in its shard; empty if it has none.
  /// In a tar, what follows the key in the names of its image and its label.
  std::string image_field;
  std::string label_field;
  std::vector<SampleField> fields;
};

}  // namespace feedbench
