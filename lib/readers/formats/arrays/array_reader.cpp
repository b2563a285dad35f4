#include "readers/formats/arrays/array_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/masks.h"
#include "readers/formats/arrays/files.h"
#include "readers/formats/built_in.h"

namespace feedbench {
namespace arrays {
namespace {

constexpr std::size_t kGroupsTried = 16;

// The likeliest group decides what a sample is: "x.npy" with "y.npy" before "ids.npy".
std::shared_ptr<const Reader> open_arrays(OpenArrayFile open, FileTable table,
                                          const ShardOptions& options,
                                          std::vector<std::string>& notes) {
  const auto files = std::make_shared<ArrayFiles>(ArrayFiles{std::move(table), open, {options}});
  if (!options.store) files->context.options.store = store_of(files->table.path(0));
  files->groups = groups_of(files->table, options, notes);
  std::vector<const FileGroup*> tried;
  for (const FileGroup& group : files->groups) tried.push_back(&group);
  const auto likelihood = [](const FileGroup* group) {
    return std::pair(group->size(), !group->front().name.empty());
  };
  std::ranges::stable_sort(tried, std::greater(), likelihood);
  const bool is_only_group =
      tried.size() == 1 ||
      (tried.size() <= kGroupsTried && likelihood(tried[1]) == std::pair(std::size_t{1}, false) &&
       !tried[0]->front().name.empty());
  std::string first_problem;
  for (const FileGroup* group : std::span(tried).first(std::min(tried.size(), kGroupsTried))) {
    try {
      const std::vector<StoredArray> found = files->arrays_of(*group);
      const ArrayChoice choice = choose_arrays(found, options, {.is_only_group = is_only_group})[0];
      std::ranges::copy(notes_on(choice, options), std::back_inserter(notes));
      return choice.by_rows ? open_rows(files, choice, notes)
                            : open_whole_files(files, choice, *group);
    } catch (const Damage& damage) {
      const ShardBytes file = files->bytes_of(files->main_file_of(*group));
      if (first_problem.empty()) first_problem = file.path() + ": " + file.explain(damage);
    }
  }
  throw UsageError(first_problem);
}

}  // namespace

std::uint32_t ArrayFiles::main_file_of(const FileGroup& group) const {
  return std::ranges::min(group, {},
                          [&](const GroupMember& member) {
                            return !may_name_samples(member.name, context.options);
                          })
      .file;
}

std::vector<StoredArray> ArrayFiles::arrays_of(const FileGroup& group) const {
  std::vector<StoredArray> found;
  for (const GroupMember& member : group) {
    try {
      add_arrays_of(member, group, open(bytes_of(member.file), context), found);
    } catch (const Damage& damage) {
      if (member.file == main_file_of(group)) throw;
      throw Damage(fmt::format("{}: {}", quoted_name(table.key(member.file)), damage.what()));
    }
  }
  return found;
}

ArrayReader::ArrayReader(std::shared_ptr<const ArrayFiles> files, const ArrayChoice& first)
    : ShardReader(files->table, files->context.options),
      files_(std::move(files)),
      has_masks_(first.mask != nullptr),
      labels_are_listed_(first.label != nullptr) {
  facts_.usual_shape = first.shape_of(*first.sample);
  facts_.are_images = true;
  facts_.has_file_per_sample = !first.by_rows;
  facts_.name = first.sample->name;
  if (first.label != nullptr) facts_.label_name = first.label->name;
  if (first.mask != nullptr) facts_.mask_name = first.mask->name;
  note_sample(first.shape_of(*first.sample));
}

void ArrayReader::note_sample(const ArrayShape& shape) {
  if (facts_.usual_shape != shape) facts_.usual_shape.reset();
  facts_.are_images = facts_.are_images && is_image(shape, options_);
  facts_.largest_bytes = std::max(facts_.largest_bytes, shape.size_bytes());
}

std::vector<std::string> ArrayReader::mask_fields() const {
  return has_masks_ ? std::vector{std::string(kMaskField)} : std::vector<std::string>();
}

bool ArrayReader::describe(Dataset& dataset) const {
  dataset.classes = classes_;
  dataset.labels_are_listed = labels_are_listed_;
  return true;
}

bool ArrayReader::wants_field(const std::string& name) const {
  return options_.fields && options_.fields->takes(name);
}

bool ArrayReader::wants_mask() const {
  return has_masks_ && (wants_field(std::string(kMaskField)) || wants_field(facts_.mask_name));
}

void ArrayReader::add_field(const std::string& name, bool is_mask, const ArrayShape& shape,
                            Bytes values, Extras& extras) const {
  const auto add = [&](std::string_view as) {
    extras.fields.push_back({.name = std::string(as), .is_array = true});
    std::get<SampleField::Texts>(extras.fields.back().values).push_back(as_npy(shape, values));
  };
  if (is_mask && wants_field(std::string(kMaskField))) add(kMaskField);
  if (!is_mask || (name != kMaskField && options_.fields && options_.fields->has_named(name)))
    add(name);
}

std::string path_of_part(const std::string& folder, std::string_view stem, std::uint64_t part,
                         std::string_view extension) {
  return fmt::format("{}/{}{}.{}", folder, stem, part == 0 ? "" : fmt::format("_{:07}", part),
                     extension);
}

std::string_view usual_name_of(ArrayWriter::Role role) {
  return std::array{"images", "labels", "masks", "field"}.at(static_cast<std::size_t>(role));
}

}  // namespace arrays

Format npy_format() {
  return {.name = "npy",
          .title = "NumPy",
          .name_marks = {".npy", ".npz"},
          .recognise = starts_as_npy,
          .open = std::bind_front(arrays::open_arrays, arrays::open_numpy_file),
          .gives_way = true,
          .make_array_writer = arrays::make_numpy_writer};
}

Format hdf5_format() {
  return {.name = "hdf5",
          .title = "HDF5",
          .name_marks = {".h5", ".hdf5"},
          .recognise = [](Bytes head) { return as_text(head).starts_with("\x89HDF\r\n\x1A\n"); },
          .open = std::bind_front(arrays::open_arrays, arrays::open_hdf5_file),
          .gives_way = true,
          .make_array_writer = arrays::make_hdf5_writer};
}

}  // namespace feedbench
