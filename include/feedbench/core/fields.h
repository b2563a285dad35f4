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
  using Doubles = std::vector<double>;

  std::string name;
  std::variant<Texts, Integers, Floats, Doubles> values;

  /// As a file would hold it: one text as it is, one number in digits, and several numbers as a
  /// JSON list. Several texts become a file each, whose names end in ".0", ".1" and so on.
  std::vector<std::pair<std::string, std::string>> as_files() const;

  /// Of its values.
  std::size_t size_bytes() const;
};

/// All that belongs to a sample besides its image and its label.
struct Extras {
  std::string key;  ///< Its own name in its shard; empty if it has none.
  /// In a tar, what follows the key in the names of its image and its label.
  std::string image_field;
  std::string label_field;
  std::vector<SampleField> fields;

  /// Null if there is none.
  const SampleField* find(std::string_view name) const;
};

/// Where a whole upright image lies in the output that was made of it, in fractions of the output.
/// A crop reaches past 0 to 1, and a mirrored image has a negative width.
struct ImageFrame {
  double left = 0;
  double top = 0;
  double width = 1;
  double height = 1;

  bool operator==(const ImageFrame&) const = default;
};

}  // namespace feedbench
