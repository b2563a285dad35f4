#include "feedbench/readers/image_file_reader.h"

#include <cerrno>
#include <set>

#include <fmt/format.h>
#include <algorithm>
#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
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

}  // namespace

class ImageFileReader::WithFields final : public Reader {
 public:
  WithFields(const ImageFileReader& images, FieldChoice wanted)
      : images_(images),
        store_(images.store_ ? images.store_ : store_of(images)),
        wanted_(std::move(wanted)) {
    const auto is_attached = [&](const std::string& name) {
      return images.attached_fields_.contains(name);
    };
    if (!wanted_.names.empty() && std::ranges::all_of(wanted_.names, is_attached)) return;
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

  std::vector<std::string> mask_fields() const override { return images_.mask_fields_; }

  std::vector<Read> reads_of(std::size_t unit) const override {
    std::vector<Read> reads;
    for (const AttachedFile* file : attached_to(unit)) reads.push_back({.path = file->path});
    if (!reads.empty()) reads.insert(reads.begin(), {.path = path(unit)});
    return reads;
  }

  void unpack_reads(std::size_t unit, std::span<const Read> reads,
                    std::vector<Record>& records) const override {
    unpack_with(unit, reads[0].buffer->bytes(), reads.subspan(1), records);
  }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    const std::vector<const AttachedFile*> files = attached_to(unit);
    std::vector<Buffer> buffers(files.size());
    std::vector<Read> reads(files.size());
    for (std::size_t i = 0; i < reads.size(); ++i) {
      reads[i] = {.path = files[i]->path,
                  .max_bytes = images_.limits_.max_record_bytes,
                  .buffer = &buffers[i]};
      store_->read(reads[i]);
    }
    unpack_with(unit, bytes, reads, records);
  }

 private:
  std::vector<const AttachedFile*> attached_to(std::size_t unit) const {
    std::vector<const AttachedFile*> files;
    for (auto [one, end] = images_.attached_.equal_range(unit); one != end; ++one) {
      if (wanted_.takes(one->second.field)) files.push_back(&one->second);
    }
    return files;
  }

  // `attached` are the reads of those files.
  void unpack_with(std::size_t unit, Bytes bytes, std::span<const Read> attached,
                   std::vector<Record>& records) const {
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
      add_attached(unit, attached, *extras, record);
      if (images_.columns_) images_.columns_(unit, wanted_, bytes, *extras);
    } catch (const Error& error) {
      record.defect = Defect{error.what()};
    }
    record.extras = std::move(extras);
  }

  void add_attached(std::size_t unit, std::span<const Read> reads, Extras& extras,
                    Record& record) const {
    auto read = reads.begin();
    for (const AttachedFile* file : attached_to(unit)) {
      if (read->error == 0) {
        extras.fields.push_back(
            {.name = file->field,
             .values = SampleField::Texts{std::string(as_text(read->buffer->bytes()))},
             .file_name = file->copy_name});
      } else {
        record.defect = Defect{
            fmt::format("cannot read {}: {}", quoted_name(file->path), errno_text(read->error)),
            read->error};
      }
      ++read;
    }
  }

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
      if (auto content = read_field_file(*store_, std::string(stem).append(".").append(extension),
                                         images_.limits_)) {
        extras.fields.push_back(
            {std::string(prefix) + extension, SampleField::Texts{std::move(*content)}});
      } else {
        const int error = errno;
        record.defect =
            Defect{"cannot read its ." + extension + " file: " + errno_text(error), error};
      }
    }
  }

  const ImageFileReader& images_;
  std::shared_ptr<const Store> store_;
  FieldChoice wanted_;
  std::unordered_map<std::string, std::vector<std::string>> extensions_;  // By what precedes them.
};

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
  return std::make_unique<WithFields>(*this, wanted);
}

}  // namespace feedbench
