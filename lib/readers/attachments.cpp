#include "readers/attachments.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/mask.h"
#include "feedbench/readers/masks.h"
#include "readers/layouts/folders/mask_folder.h"

namespace feedbench {
namespace {

using FilesByField = std::map<std::string, AttachedFile>;

// A column of a list may have any heading, or none.
bool is_a_mask_unnamed(const AttachedFile& file, const Findings& findings) {
  const Limits& limits = findings.options.limits;
  if (is_named_as_mask(file.copy_name)) return true;
  const auto bytes = read_whole(findings.store, file.path, limits.max_record_bytes);
  return bytes && Mask::if_it_looks_like_one(as_bytes(*bytes), limits);
}

std::vector<std::string> mask_fields_among(const FilesByField& examples, Findings& findings) {
  std::vector<std::string> names;
  for (const auto& [field, file] : examples) {
    if (extension_of(field) == "gif") {
      findings.note(fmt::format(
          "Files such as {} cannot be decoded. To load them as masks, convert them to PNG.",
          quoted_name(file.copy_name)));
    } else if (has_image_extension(field) || extension_of(field) == "npy") {
      names.push_back(field);
    }
  }
  const std::string path = findings.images.path(0);
  std::vector<std::string> chosen = choose_mask_fields(names, findings.options.mask_key, path);
  for (const std::string& name : names) {
    if (chosen.empty() && is_a_mask_unnamed(examples.at(name), findings))
      chosen = choose_mask_fields(names, name.substr(0, name.rfind('.')), path);
  }
  return chosen;
}

void note_missing_masks(const Attachments& files, Findings& findings) {
  std::vector<bool> has_mask(findings.images.size());
  for (const auto& [image, file] : files.by_image) {
    if (std::ranges::count(files.mask_fields, file.field) > 0) has_mask[image] = true;
  }
  const auto first = std::find(has_mask.begin(), has_mask.end(), false);
  if (first == has_mask.end()) return;
  findings.note(fmt::format("{} images, such as {}, have no mask.",
                            std::count(first, has_mask.end(), false),
                            quoted_name(findings.images.key(first - has_mask.begin()))));
}

}  // namespace

Attachments attachments_of(Findings& findings, const ImageFileReader::Namer& namer) {
  Attachments files{masks_from_folder(findings, namer)};
  const bool has_folder_of_masks = !files.by_image.empty();
  FilesByField examples;
  for (const auto& [image, file] : files.by_image) examples.try_emplace(file.field, file);
  for (std::size_t image = 0; !findings.attached.empty() && image < findings.images.size();
       ++image) {
    const auto [first, end] =
        findings.attached.equal_range(plain_path(findings.images.path(image)));
    FilesByField own;
    for (auto one = first; one != end; ++one) own.emplace(one->second.field, one->second);
    for (auto& [field, file] : own) {
      if (has_folder_of_masks && is_named_as_mask(field)) continue;
      examples.try_emplace(field, file);
      files.by_image.emplace(image, std::move(file));
    }
  }
  files.mask_fields = mask_fields_among(examples, findings);
  if (!files.mask_fields.empty()) note_missing_masks(files, findings);
  return files;
}

}  // namespace feedbench
