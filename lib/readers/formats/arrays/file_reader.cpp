#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/masks.h"
#include "readers/classes.h"
#include "readers/formats/arrays/array_reader.h"

namespace feedbench::arrays {
namespace {

constexpr std::size_t kSurveyedGroups = 16;
// From this size on, the loader must know each file's before it reads many at once.
constexpr std::uint64_t kLargeFileBytes = 2 << 20;

// Shows the bytes of a file that has been read, under any path.
class OneFileStore final : public Store {
 public:
  explicit OneFileStore(Bytes bytes) : bytes_(bytes) {}

  EntryStatus status(const std::string& /*path*/) const override {
    return {0, EntryKind::file, bytes_.size()};
  }
  FolderId list(const std::string& /*folder*/, const EachEntry& /*each*/) const override {
    return std::nullopt;
  }
  void read(Read& read) const override {
    const Bytes part = bytes_.subspan(read.offset, read.size.value_or(0));
    read.buffer->resize(part.size());
    std::ranges::copy(part, read.buffer->data());
  }

 private:
  Bytes bytes_;
};

class WholeFileReader final : public ArrayReader {
 public:
  WholeFileReader(std::shared_ptr<const ArrayFiles> files, const ArrayChoice& first,
                  const FileGroup& its_group)
      : ArrayReader(std::move(files), first) {
    const auto member_with = [&](const StoredArray* array) {
      return array != nullptr
                 ? std::optional(
                       std::ranges::find(its_group, array->file, &GroupMember::file)->name)
                 : std::nullopt;
    };
    sample_member_ = member_with(first.sample), label_member_ = member_with(first.label),
    mask_member_ = member_with(first.mask);
    survey();
    const std::vector<FileGroup>& groups = files_->groups;
    const bool are_large = facts_.mean_stored_bytes >= kLargeFileBytes;
    for (const FileGroup& group : groups)
      units_.push_back(
          {are_large ? Unit::Kind::range : Unit::Kind::file, members_of(group, false)[0]->file});
    if (are_large)
      parallel_for(groups.size(), waiting_threads(),
                   [&](std::size_t i) { units_[i].size = stored_bytes_of(groups[i]); });
    if (first.label == nullptr) label_by_folders();
  }

  std::string key(std::size_t unit, std::optional<std::uint64_t> /*offset*/) const override {
    return shards_.key(units_[unit].file);
  }
  std::string file_name(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    return key(unit, offset);
  }
  void locate(std::size_t /*unit*/, Problem& problem) const override {
    problem.offset.reset(), problem.is_loss = false;
  }

  std::vector<Read> reads_of(std::size_t unit) const override {
    std::vector<Read> reads;
    for (const GroupMember* member : members_of(files_->groups[unit], wants_mask()))
      reads.push_back({.path = shards_.path(member->file)});
    return reads;
  }

  void unpack_reads(std::size_t unit, std::span<const Read> reads,
                    std::vector<Record>& records) const override {
    try {
      records.push_back(record_of(unit, reads));
    } catch (const Damage& damage) {
      const auto failed = std::ranges::find_if(reads, &Read::error);
      records.push_back(
          {.defect = Defect{damage.what(), failed != reads.end() ? failed->error : 0}});
    }
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<WholeFileReader>(*this);
    twin->options_.fields = wanted;
    return twin;
  }

 private:
  // Those that must be read. The sample's comes first.
  std::vector<const GroupMember*> members_of(const FileGroup& group, bool with_mask) const {
    const auto named = std::ranges::find(group, sample_member_, &GroupMember::name);
    const std::uint32_t main_file =
        named != group.end() ? named->file : files_->main_file_of(group);
    const bool wants_others = options_.fields && (options_.fields->names.empty() ||
                                                  options_.fields->names != mask_fields());
    std::vector<const GroupMember*> members;
    for (const GroupMember& member : group) {
      if (member.file == main_file) {
        members.insert(members.begin(), &member);
      } else if (member.name == label_member_ ||
                 (member.name == mask_member_ ? with_mask : wants_others)) {
        members.push_back(&member);
      }
    }
    return members;
  }

  std::uint64_t stored_bytes_of(const FileGroup& group) const {
    std::uint64_t bytes = 0;
    for (const GroupMember* member : members_of(group, options_.may_need(kMaskField)))
      bytes += options_.store->status(shards_.path(member->file)).size_bytes;
    return bytes;
  }

  ArrayChoice choice_in(const std::vector<StoredArray>& found) const {
    return choose_arrays(found, options_, {false, facts_.name})[0];
  }

  void survey() {
    const std::vector<FileGroup>& groups = files_->groups;
    std::vector<std::optional<ArrayShape>> shapes(std::min(groups.size(), kSurveyedGroups));
    std::vector<std::uint64_t> bytes(shapes.size());
    parallel_for(shapes.size(), waiting_threads(), [&](std::size_t i) {
      const FileGroup& group = groups[i * groups.size() / shapes.size()];
      bytes[i] = stored_bytes_of(group);
      try {
        shapes[i] = choice_in(files_->arrays_of(group)).sample->shape;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): loading will report it.
      }
    });
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (const auto& shape = shapes[i]) note_sample(*shape);
      facts_.mean_stored_bytes += ratio(bytes[i], bytes.size());
    }
  }

  // Numbered folders, one for each sample, are no classes.
  void label_by_folders() {
    std::vector<std::string> folders;
    for (const Unit& unit : units_) folders.push_back(class_folder_of(shards_.key(unit.file)));
    const std::set<std::string> distinct(folders.begin(), folders.end());
    const bool are_numbered = std::ranges::all_of(distinct, [](const std::string& name) {
      return name.find_first_of("0123456789") != std::string::npos;
    });
    if (distinct.contains("") ||
        (options_.classes.empty() && are_numbered && distinct.size() == folders.size()))
      return;
    const ClassList classes =
        ClassList::sorted({distinct.begin(), distinct.end()}, options_.classes);
    classes_ = classes.names();
    for (const std::string& folder : folders) labels_.push_back(classes.label_of(folder));
  }

  Record record_of(std::size_t unit, std::span<const Read> reads) const {
    const FileGroup& group = files_->groups[unit];
    const std::vector<const GroupMember*> members = members_of(group, wants_mask());
    std::vector<StoredArray> found;
    std::map<std::uint32_t, Bytes> contents;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Bytes bytes = contents[members[i]->file] = reads[i].buffer->bytes();
      try {
        if (reads[i].error != 0) throw Damage("cannot read it: " + errno_text(reads[i].error));
        add_arrays_of(
            *members[i], group,
            files_->open({std::make_shared<OneFileStore>(bytes), reads[i].path}, files_->context),
            found);
      } catch (const Damage& damage) {
        if (i == 0) throw;
        throw Damage(
            fmt::format("{}: {}", quoted_name(shards_.key(members[i]->file)), damage.what()));
      }
    }
    const auto values_of = [&](const StoredArray& array) {
      const StoragePointer storage = array.locate(false);
      const Rows all{0, array.shape.rows()};
      std::vector<Bytes> fetched;
      for (const ByteRange& range : storage->ranges_of(all))
        fetched.push_back(slice_of(contents[array.file], range.offset, range.size));
      return storage->values_of(all, fetched);
    };
    const ArrayChoice choice = choice_in(found);
    const ArrayShape& shape = choice.sample->shape;
    const HeldBytes values = values_of(*choice.sample);
    Record record{
        .image = values.bytes,
        .label = labels_.empty() ? kNoLabel : labels_[unit],
        .coding = Record::Array{std::make_shared<ArrayShape>(shape), is_image(shape, options_)},
        .owner = values.owner};
    if (choice.sample->file != members[0]->file) record.copy_image(values.bytes);
    std::vector<const StoredArray*> fields = choice.fields;
    if (choice.label != nullptr) {
      const auto numbers =
          whole_numbers_in(choice.label->shape.type, values_of(*choice.label).bytes);
      if (numbers) record.label = numbers->at(0);
      if (!numbers || (options_.fields && !options_.fields->names.empty()))
        fields.push_back(choice.label);
    }
    if (!options_.fields) return record;
    const auto extras = std::make_shared<Extras>();
    if (choice.mask != nullptr && wants_mask())
      add_field(choice.mask->name, true, choice.mask->shape, values_of(*choice.mask).bytes,
                *extras);
    for (const StoredArray* array : fields) {
      if (wants_field(array->name))
        add_field(array->name, false, array->shape, values_of(*array).bytes, *extras);
    }
    record.extras = extras;
    return record;
  }

  // The names of the GroupMembers that hold them.
  std::optional<std::string> sample_member_;
  std::optional<std::string> label_member_;
  std::optional<std::string> mask_member_;
  std::vector<std::int64_t> labels_;  // By unit, if folders give them.
};

}  // namespace

std::shared_ptr<const Reader> open_whole_files(std::shared_ptr<const ArrayFiles> files,
                                               const ArrayChoice& first,
                                               const FileGroup& its_group) {
  return std::make_shared<WholeFileReader>(std::move(files), first, its_group);
}

}  // namespace feedbench::arrays
