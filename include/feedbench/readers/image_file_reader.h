#pragma once

#include <functional>

#include "feedbench/readers/file_table.h"
#include "feedbench/readers/reader.h"

namespace feedbench {

/// What the names of fields from a YOLO set's labels/ start with.
inline constexpr std::string_view kLabelFolderField = "labels.";

/// `path` with its last folder "images" replaced by "labels"; empty if it has none.
std::string in_label_folder(const std::string& path);

/// One image per file. It reads pre-resized copies too.
class ImageFileReader final : public Reader {
 public:
  /// Appends the fields that a table has for file number `file`.
  using Columns = std::function<void(std::size_t file, std::vector<SampleField>& fields)>;

  explicit ImageFileReader(FileTable files, Columns columns = {})
      : files_(std::move(files)), units_(files_.size()), columns_(std::move(columns)) {
    files_.shrink_to_fit();
    for (std::size_t i = 0; i < units_.size(); ++i) units_[i].file = static_cast<std::uint32_t>(i);
  }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override { return files_.path(unit); }

  std::string key(std::size_t unit, std::optional<std::uint64_t> /*offset*/) const override {
    return files_.key(unit);
  }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    Record& record = records.emplace_back();
    record.image = bytes;
    record.label = files_.label(unit);
    if (bytes.empty()) record.problem = "the file is empty";
  }

  /// Its fields are the columns, and the files with the image's name and another extension: beside
  /// it, or for images/a.jpg in labels/. Those are named "txt" and "labels.txt", say. It lists the
  /// images' folders, and throws Error.
  std::unique_ptr<const Reader> with_fields() const override;

 private:
  FileTable files_;
  std::vector<Unit> units_;
  Columns columns_;
};

}  // namespace feedbench
