#include "feedbench/readers/image_file_reader.h"

#include <cerrno>
#include <set>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/readers/boxes.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/scan.h"
#include "feedbench/readers/shard_reader.h"

namespace feedbench {
namespace {

std::string without_extension(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string::npos || path[dot] == '/' ? path : path.substr(0, dot);
}

class FilesWithFields final : public Reader {
 public:
  FilesWithFields(const Reader& images, const ImageFileReader::Columns& columns,
                  std::shared_ptr<const Store> store, FieldChoice wanted, const Limits& limits)
      : images_(images),
        columns_(columns),
        store_(std::move(store)),
        wanted_(std::move(wanted)),
        limits_(limits) {
    std::set<std::string> distinct;
    for (std::size_t unit = 0; unit < images.units().size(); ++unit) {
      const std::string path = images.path(unit);
      distinct.insert(path.substr(0, path.rfind('/') + 1));
    }
    std::vector<std::string> folders(distinct.begin(), distinct.end());
    for (const std::string& folder : distinct) {
      if (std::string twin = in_label_folder(folder); !twin.empty() && !distinct.contains(twin))
        folders.push_back(std::move(twin));
    }
    std::vector<std::vector<std::string>> found(folders.size());
    parallel_for(folders.size(), waiting_threads(),
                 [&](std::size_t i) { found[i] = other_files_in(folders[i]); });
    for (const std::vector<std::string>& paths : found) {
      for (const std::string& path : paths) {
        const std::string stem = without_extension(path);
        if (std::string extension = path.substr(stem.size() + 1); is_wanted(extension))
          extensions_[stem].push_back(std::move(extension));
      }
    }
  }

  std::span<const Unit> units() const override { return images_.units(); }
  std::string path(std::size_t unit) const override { return images_.path(unit); }
  std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    return images_.key(unit, offset);
  }

  std::string file_name(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    return images_.file_name(unit, offset);
  }

  std::shared_ptr<const Store> store() const override { return store_; }
  bool waits_in_unpack() const override { return !extensions_.empty() && is_address(path(0)); }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    images_.unpack(unit, bytes, records);
    Record& record = records.back();
    auto extras = std::make_shared<Extras>();
    const std::string image = path(unit);
    const std::string stem = without_extension(image);
    try {
      if (stem != image) {  // Or a file without an extension would be its own field.
        add_files(stem, "", *extras, record);
        add_files(in_label_folder(stem), kLabelFolderField, *extras, record);
      }
      add_files(image, "", *extras, record);
      if (columns_) columns_(unit, wanted_, bytes, *extras);
    } catch (const Error& error) {
      record.defect = Defect{error.what()};
    }
    record.extras = std::move(extras);
  }

 private:
  // A YOLO set's boxes and polygons come from its .txt files.
  bool is_wanted(const std::string& extension) const {
    return wanted_.takes(extension) || wanted_.takes(std::string(kLabelFolderField) + extension) ||
           (extension == "txt" && (wanted_.takes(kBoxesField) || wanted_.takes(kPolygonsField)));
  }

  std::vector<std::string> other_files_in(const std::string& folder) const {
    std::vector<std::string> paths;
    const std::string listed = folder.empty() ? "./" : folder;
    if (store_->status(listed).kind != EntryKind::folder) return paths;
    store_->list(listed, [&](std::string_view name, EntryKind kind) {
      if (kind != EntryKind::folder && kind != EntryKind::other && !is_litter(name) &&
          !has_image_extension(name) && !extension_of(name).empty())
        paths.push_back(folder + std::string(name));
    });
    std::sort(paths.begin(), paths.end());
    return paths;
  }

  void add_files(const std::string& stem, std::string_view prefix, Extras& extras,
                 Record& record) const {
    const auto found = extensions_.find(stem);
    if (found == extensions_.end()) return;
    for (const std::string& extension : found->second) {
      if (auto content =
              read_field_file(*store_, std::string(stem).append(".").append(extension), limits_)) {
        extras.fields.push_back(
            {std::string(prefix) + extension, SampleField::Texts{std::move(*content)}});
      } else {
        const int error = errno;
        record.defect =
            Defect{"cannot read its ." + extension + " file: " + errno_text(error), error};
      }
    }
  }

  const Reader& images_;
  const ImageFileReader::Columns& columns_;
  std::shared_ptr<const Store> store_;
  FieldChoice wanted_;
  Limits limits_;
  std::unordered_map<std::string, std::vector<std::string>> extensions_;  // By what precedes them.
};

}  // namespace

std::optional<std::string> read_field_file(const Store& store, const std::string& path,
                                           const Limits& limits) {
  auto content = read_whole(store, path, limits.max_record_bytes);
  if (content || errno != EFBIG) return content;
  throw Error("its ." + extension_of(path) +
              " file: " + oversize_problem(store.status(path).size_bytes, limits));
}

std::string in_label_folder(const std::string& path) {
  const std::size_t at = ("/" + path).rfind("/images/");
  return at == std::string::npos ? "" : std::string(path).replace(at, 6, "labels");
}

std::unique_ptr<const Reader> ImageFileReader::with_fields(const FieldChoice& wanted) const {
  return std::make_unique<FilesWithFields>(*this, columns_, store_ ? store_ : store_of(*this),
                                           wanted, limits_);
}

}  // namespace feedbench
