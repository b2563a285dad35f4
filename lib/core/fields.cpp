#include "feedbench/core/fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace feedbench {

std::vector<std::pair<std::string, std::string>> SampleField::as_files() const {
  if (const auto* texts = std::get_if<Texts>(&values)) {
    if (texts->size() <= 1)
      return {{is_array ? name + ".npy" : name, texts->empty() ? "" : texts->front()}};
    std::vector<std::pair<std::string, std::string>> files;
    files.reserve(texts->size());
    for (const std::string& text : *texts)
      files.emplace_back(fmt::format("{}.{}", name, files.size()), text);
    return files;
  }
  const auto in_digits = [](const auto& numbers) {
    const std::string list = fmt::format("{}", fmt::join(numbers, ", "));
    return numbers.size() == 1 ? list : "[" + list + "]";
  };
  return {{name, std::visit(in_digits, values)}};
}

std::size_t SampleField::size_bytes() const {
  std::size_t bytes =
      std::visit([](const auto& list) { return list.size() * sizeof list[0]; }, values);
  if (const Texts* texts = std::get_if<Texts>(&values)) {
    for (const std::string& text : *texts) bytes += text.size();
  }
  return bytes;
}

const SampleField* Extras::find(std::string_view name) const {
  const auto found = std::find_if(fields.begin(), fields.end(),
                                  [&](const SampleField& field) { return field.name == name; });
  return found != fields.end() ? &*found : nullptr;
}

}  // namespace feedbench
