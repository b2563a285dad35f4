#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// A row of the table of formats. Rows past the named ones come from `register_format`.
enum class DatasetFormat : std::uint8_t { files, tfrecord, tar };

/// One kind of file that holds many samples. Its functions may be called from several threads at
/// once. The row `files`, for one image per file, has only a name.
struct Format {
  std::string name;   ///< Such as "tar": a row's reader, and the extension of shards that we write.
  std::string title;  ///< In sentences, such as "TFRecord".

  /// Parts of a file's name, in lower case, that claim it for this format whatever it holds. Its
  /// damage is then reported, and the file is not passed over.
  std::vector<std::string> name_marks;
  /// Whether a file is one, from its first 512 bytes or more, if it has as many. A gzip or zlib
  /// file is tried as it is, and then inflated.
  std::function<bool(Bytes head)> recognise;

  /// Finds the units of `shards`, reading through `ShardOptions::store`. It may add to `notes`,
  /// with names as `quoted_name`. Throws Error.
  std::function<std::shared_ptr<const Reader>(FileTable shards, const ShardOptions& options,
                                              std::vector<std::string>& notes)>
      open;

  /// Empty for a format that is only read.
  std::function<std::unique_ptr<ShardWriter>(const std::string& path)> make_writer;
  std::string written_image_key;             ///< The `image_key` that reads what the writer wrote.
  std::uint32_t written_overhead_bytes = 0;  ///< About what a sample takes besides its image.

  /// The split that is taken when none is asked for, even of files that are given by name.
  std::string default_split;
  /// It holds folders: `open` takes `ShardOptions::inner_path`, and `split` unless the files' names
  /// settle that.
  bool is_archive = false;
  /// Such files also lie in folders of other data, as an archive or as metadata, and are then
  /// ignored.
  bool gives_way = false;
  /// Its reader has a VideoSet, and `prepare` writes it from one, with `make_video_writer`.
  bool is_video = false;
  /// `open` heeds `ShardOptions::builds_indexes`.
  bool builds_indexes = false;
  /// Set for a format of named arrays, whose reader has ArrayFacts. It starts the part with that
  /// number, counted from 0, of a set in `folder`.
  std::function<std::unique_ptr<ArrayWriter>(const std::string& folder, std::uint64_t part)>
      make_array_writer;

  bool holds_arrays() const { return static_cast<bool>(make_array_writer); }
};

/// Adds a row for the rest of the process: `open_dataset`, `prepare` and `run_suite` then use it.
/// Any thread may call it. Throws UsageError if the name is taken, or `recognise` or `open` is
/// missing.
DatasetFormat register_format(Format format);

/// The row, which lives as long as the process.
const Format& format_of(DatasetFormat format);
std::string_view name_of(DatasetFormat format);

/// Every row but `files`.
std::vector<DatasetFormat> shard_formats();

/// Each looks among the `shard_formats`: by a format's name, a file's first bytes, or a file's
/// name.
std::optional<DatasetFormat> find_format(std::string_view name);
std::optional<DatasetFormat> format_of_content(Bytes head);
std::optional<DatasetFormat> format_of_file_name(std::string_view name);

}  // namespace feedbench
