#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "feedbench/core/record.h"
#include "readers/splits.h"

/// What the name of a column or a key says that it holds. A lower rank is more telling.
namespace feedbench {

inline constexpr std::size_t kUnrankedName = 100;

inline std::size_t rank_of_name(std::string_view name, std::span<const char* const> words) {
  const std::vector<std::string> name_words = words_of(name);
  const auto found =
      std::find_first_of(words.begin(), words.end(), name_words.begin(), name_words.end());
  return found == words.end() ? kUnrankedName : static_cast<std::size_t>(found - words.begin());
}

inline std::size_t rank_as_image_name(std::string_view name) {
  return rank_of_name(name, std::array{"image", "img", "filename", "file", "path", "id"});
}

inline std::size_t rank_as_label_name(std::string_view name) {
  return rank_of_name(
      name, std::array{"label", "labels", "target", "class", "category", "classname", "cls"});
}

/// Whether the label that `text` stands for says all of it. That of "007" does not.
inline bool is_plain_number(std::string_view text) {
  return parse_label(text) && !(text.size() > 1 && text[0] == '0' && std::isdigit(text[1]) != 0);
}

/// Text that hardly ever repeats in many samples is a caption, and no class.
inline bool are_captions(std::size_t distinct_texts, std::size_t samples) {
  constexpr std::size_t kFewestCaptions = 50;
  return samples > kFewestCaptions && 10 * distinct_texts > 9 * samples;
}

}  // namespace feedbench
