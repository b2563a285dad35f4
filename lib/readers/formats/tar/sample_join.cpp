#include "readers/formats/tar/sample_join.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "feedbench/core/image_format.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

// How long an image waits for its parts, and a part for its image.
constexpr std::size_t kHeldBytes = std::size_t{8} << 20;
constexpr std::size_t kEarlyBytes = std::size_t{64} << 20;
constexpr std::size_t kMostHeld = std::size_t{1} << 18;
// More members with one key are files with dots in their names.
constexpr std::size_t kMostGroupMembers = 64;

// "s0.output.cls" is a field of s0, but "cat.17.cls" belongs to cat.17.jpg alone.
bool names_a_field(const MemberName& name) {
  return name.stem.find_first_of("0123456789", name.key.size()) == std::string::npos;
}

}  // namespace

MemberName::MemberName(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  const std::size_t base = path.rfind('/') + 1;
  const std::size_t dot = path.find('.', base);
  const std::string_view top = path.substr(0, path.find('/'));
  is_data = dot != base && !(top.starts_with("__") && top.ends_with("__")) && top != "__MACOSX";
  key = path.substr(0, dot);
  if (dot != std::string_view::npos) field = path.substr(dot + 1);
  stem = path.substr(0, dot == std::string_view::npos ? dot : path.rfind('.'));
}

void SampleJoin::enter_group(const MemberName& name) {
  if (name.key != group_key_ || group_fields_.contains(name.field) ||
      group_fields_.size() >= kMostGroupMembers)
    close_group();
  group_key_ = name.key;
  group_fields_.insert(name.field);
}

void SampleJoin::add_image(MemberName name, Record record) {
  enter_group(name);
  held_bytes_ += record.image.size();
  group_images_.push_back(&held_.emplace_back(Held{std::move(name), std::move(record), count_++}));
}

void SampleJoin::add_part(Part part) {
  enter_group(part.name);
  group_parts_.push_back(std::move(part));
}

void SampleJoin::add_bad(Record record) {
  held_.push_back({MemberName(""), std::move(record), count_++});
}

void SampleJoin::add_gap(Gap gap) {
  held_.push_back({.name = MemberName(""), .number = count_++, .gap = std::move(gap)});
}

// False if the image has such a part already.
bool SampleJoin::give(const Part& part, Held& image) {
  if (part.label) {
    if (std::exchange(image.has_label, true)) return false;
    image.record.label = *part.label;
    if (fields_) image.extras.label_field = part.name.field;
    if (!is_for_index_ && (!fields_ || !fields_->has_named(part.name.field))) return true;
  }
  std::vector<SampleField>& fields = image.extras.fields;
  if (std::any_of(fields.begin(), fields.end(),
                  [&](const SampleField& field) { return field.name == part.name.field; }))
    return false;
  fields.push_back({part.name.field, SampleField::Texts{part.content}});
  image.part_bytes += part.content.size();
  held_part_bytes_ += part.content.size();
  return true;
}

bool SampleJoin::give_to_group(const Part& part, bool by_stem) {
  bool is_given = false;
  for (Held* image : group_images_) {
    if (!by_stem || image->name.stem == part.name.stem) is_given = give(part, *image) || is_given;
  }
  return is_given;
}

// Such as 17.mask.png or 17.png beside 17.jpg.
void SampleJoin::turn_masks_into_parts() {
  const auto is_mask_of = [&](const Held& mask, const Held& image) {
    if (is_field_named(image.name.field, mask_key_)) return false;
    if (is_field_named(mask.name.field, mask_key_)) return true;
    const std::string kind = extension_of("." + image.name.field);
    if (!names_a_field(mask.name) || has_mask_word(image.name.field)) return false;
    return has_mask_word(mask.name.field) ||
           (mask.name.stem == image.name.stem && (kind == "jpg" || kind == "jpeg") &&
            extension_of("." + mask.name.field) == "png");
  };
  for (Held* mask : group_images_) {
    mask->is_mask = std::any_of(group_images_.begin(), group_images_.end(),
                                [&](const Held* image) { return is_mask_of(*mask, *image); });
    if (mask->is_mask && fields_ && fields_->takes(mask->name.field))
      group_parts_.push_back({mask->name, mask->record.offset.value_or(0), std::nullopt,
                              std::string(as_text(mask->record.image))});
  }
  std::erase_if(group_images_, [](const Held* image) { return image->is_mask; });
}

void SampleJoin::close_group() {
  if (finds_masks_ && group_images_.size() > 1) turn_masks_into_parts();
  // An image's own label comes before its key's.
  std::erase_if(group_parts_, [&](const Part& part) {
    return part.name.stem != part.name.key && give_to_group(part, true);
  });
  std::erase_if(group_parts_, [&](const Part& part) {
    return names_a_field(part.name) && give_to_group(part, false);
  });
  for (Held* image : group_images_) {
    if (image->has_label && !fields_) continue;
    for (const std::string* stem : {&image->name.stem, &image->name.key}) {
      take_early_parts(*image, *stem);
      waiting_[{*stem, image->number}] = image;
    }
  }
  for (Part& part : group_parts_) place_stray(std::move(part));
  group_fields_.clear();
  group_images_.clear();
  group_parts_.clear();
}

void SampleJoin::take_early_parts(Held& image, const std::string& stem) {
  for (auto early = early_parts_.lower_bound({stem, 0});
       early != early_parts_.end() && early->first.first == stem;) {
    if (give(early->second, image)) {
      early_bytes_ -= early->second.content.size();
      early = early_parts_.erase(early);
    } else {
      ++early;
    }
  }
}

void SampleJoin::place_stray(Part part) {
  const std::string stem = part.name.stem;
  for (auto image = waiting_.lower_bound({stem, 0});
       image != waiting_.end() && image->first.first == stem; ++image) {
    if (give(part, *image->second)) return;
  }
  if (part.label && unlabelled_.erase(std::hash<std::string>()(stem)) > 0) {
    add_gap(
        {part.offset,
         "this label is too far behind its image, which got none; repack with 'tar --sort=name'"});
  } else if (early_parts_.size() < kMostHeld && early_bytes_ + part.content.size() <= kEarlyBytes) {
    early_bytes_ += part.content.size();
    early_parts_.emplace(Place{stem, count_++}, std::move(part));
  } else {
    ++lost_parts_;
  }
}

void SampleJoin::release(std::vector<Record>& records, const std::function<void(Gap)>& on_gap,
                         bool at_end) {
  if (at_end) {
    close_group();
    if (const std::size_t lost =
            lost_parts_ + (fields_ && !is_for_index_ ? early_parts_.size() : 0);
        lost > 0)
      add_gap({0,
               fmt::format("{} members have no image, or lie too far from it, and are left out; "
                           "'tar --sort=name' keeps a sample's members together",
                           lost),
               false});
  }
  for (; !held_.empty(); held_.pop_front()) {
    Held& image = held_.front();
    if (!group_images_.empty() && group_images_.front() == &image) return;
    if (image.gap) {
      on_gap(std::move(*image.gap));
      continue;
    }
    if (!image.record.defect && !image.is_mask) {
      const bool may_get_more = fields_ || !image.has_label;
      if (may_get_more && !at_end && held_bytes_ < kHeldBytes && held_part_bytes_ < kEarlyBytes &&
          held_.size() < kMostHeld)
        return;
      if (!image.has_label && unlabelled_.size() < 8 * kMostHeld)
        unlabelled_.insert(std::hash<std::string>()(image.name.stem));
      if (!waiting_.empty()) {
        waiting_.erase({image.name.stem, image.number});
        waiting_.erase({image.name.key, image.number});
      }
      if (fields_) {
        image.extras.key = image.name.key;
        image.extras.image_field = image.name.field;
        if (fields_->has_named(image.name.field))
          image.extras.fields.push_back(
              {image.name.field, SampleField::Texts{std::string(as_text(image.record.image))}});
        image.record.extras = std::make_shared<Extras>(std::move(image.extras));
      }
    }
    held_bytes_ -= image.record.image.size();
    held_part_bytes_ -= image.part_bytes;
    if (!image.is_mask) records.push_back(std::move(image.record));
  }
}

}  // namespace feedbench
