#pragma once

#include <functional>
#include <map>
#include <set>

#include "feedbench/core/limits.h"
#include "feedbench/readers/file_table.h"
#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// What the names of fields from a YOLO set's labels/ start with.
inline constexpr std::string_view kLabelFolderField = "labels.";

/// `path` with its last folder "images" replaced by "labels"; empty if it has none.
std::string in_label_folder(const std::string& path);

/// The content of a file that belongs to a sample. Unset, with errno set, if it cannot be read.
/// Throws Error, with the reason alone, if it is past `max_record_bytes`.
std::optional<std::string> read_field_file(const Store& store, const std::string& path,
                                           const Limits& limits);

/// A file with a path of its own that is a field of an image, such as its mask.
struct AttachedFile {
  std::string field;
  std::string path;
  std::string copy_name;  ///< See SampleField::file_name.
};

/// One image per file. It reads pre-resized copies too.
class ImageFileReader final : public Reader {
 public:
  /// Adds the fields that a layout has for file number `file` to those from the files beside it.
  /// An Error makes the sample a bad one.
  using Columns =
      std::function<void(std::size_t file, const FieldChoice& wanted, Bytes image, Extras& extras)>;

  /// Gives Reader::file_name for a file.
  using Namer = std::function<std::string(const FileTable& files, std::size_t file)>;

  /// `store` is where fields are read. Null: the `store_of` the paths.
  explicit ImageFileReader(FileTable files, Columns columns = {}, Namer namer = {},
                           std::shared_ptr<const Store> store = nullptr, const Limits& limits = {})
      : files_(std::move(files)),
        units_(files_.size()),
        columns_(std::move(columns)),
        namer_(std::move(namer)),
        store_(std::move(store)),
        limits_(limits) {
    files_.shrink_to_fit();
    for (std::size_t i = 0; i < units_.size(); ++i) units_[i].file = static_cast<std::uint32_t>(i);
  }

  /// Before loading. `files` are by the number of their image.
  void attach(std::multimap<std::size_t, AttachedFile> files,
              std::vector<std::string> mask_fields) {
    attached_ = std::move(files);
    mask_fields_ = std::move(mask_fields);
    for (const auto& [image, file] : attached_) attached_fields_.insert(file.field);
  }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override { return files_.path(unit); }

  std::string key(std::size_t unit, std::optional<std::uint64_t> /*offset*/) const override {
    return files_.key(unit);
  }

  std::string file_name(std::size_t unit, std::optional<std::uint64_t> /*offset*/) const override {
    return namer_ ? namer_(files_, unit) : files_.key(unit);
  }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    Record& record = records.emplace_back();
    record.image = bytes;
    record.label = files_.label(unit);
    if (bytes.empty()) record.defect = Defect{"the file is empty"};
  }

  /// Its fields are the columns, the attached files, and the files with the image's name and
  /// another extension: beside it, or for images/a.jpg in labels/. Those are named "txt" and
  /// "labels.txt", say. It lists the images' folders, and throws Error.
  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override;

  std::shared_ptr<const Store> store() const override { return store_; }
  std::vector<std::string> mask_fields() const override { return mask_fields_; }

 private:
  class WithFields;

  FileTable files_;
  std::vector<Unit> units_;
  Columns columns_;
  Namer namer_;
  std::shared_ptr<const Store> store_;
  Limits limits_;
  std::multimap<std::size_t, AttachedFile> attached_;
  std::set<std::string> attached_fields_;
  std::vector<std::string> mask_fields_;
};

}  // namespace feedbench
