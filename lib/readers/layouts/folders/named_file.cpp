#include "readers/layouts/folders/named_file.h"

#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/splits.h"

namespace feedbench {

std::string_view stem_of(std::string_view name) {
  while (has_image_extension(name) || extension_of(name) == "npy")
    name = name.substr(0, name.rfind('.'));
  return name;
}

NamedFile::NamedFile(std::string file_key, bool in_tree)
    : key(std::move(file_key)), is_in_tree(in_tree) {
  for (const std::string_view part : split(stem_of(key), "/_-. ")) {
    const bool is_mask_word = has_mask_word(part);
    if (is_mask_word) kind.append(kind.empty() ? "" : "_").append(lower_case(part));
    mask_words += is_mask_word ? 1 : 0;
    if (!is_mask_word && !has_image_word(part)) {
      sample.append(part).push_back('/');
    } else if (const std::size_t digits = part.find_first_of("0123456789");
               words_of(part).size() == 1 && digits != std::string_view::npos) {
      sample.append(part.substr(digits)).push_back('/');  // As in "mask001".
    }
  }
  std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace feedbench
