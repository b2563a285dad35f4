#include "feedbench/readers/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "readers/formats/tar/stream.h"

namespace feedbench {
namespace {

class TarWriter final : public ShardWriter {
 public:
  explicit TarWriter(const std::string& path) : path_(path), file_(path) {
    const auto collect = [](archive* /*unused*/, void* self, const void* data, std::size_t size) {
      static_cast<TarWriter*>(self)->pending_.append(static_cast<const char*>(data), size);
      return static_cast<la_ssize_t>(size);
    };
    archive_write_set_format_gnutar(archive_.get());
    archive_write_set_bytes_per_block(archive_.get(), 0);
    check(archive_write_open(archive_.get(), this, nullptr, collect, nullptr));
  }

  void add(std::string_view key, Bytes image, std::int64_t label) override {
    // A dot would end the key, and two files may differ only in their extensions: hence the number.
    std::string name(key.substr(0, key.size() - extension_of(key).size()));
    std::replace(name.begin(), name.end(), '.', '_');
    name = fmt::format("{:06}_{}", members_++, name.substr(0, name.find_last_not_of('_') + 1));
    if (label != kNoLabel) add_member(name + ".cls", as_bytes(std::to_string(label)));
    const ImageFormat format = sniff_image(image);
    add_member(fmt::format("{}.{}", name,
                           format == ImageFormat::jpeg || format == ImageFormat::unknown
                               ? "jpg"
                               : name_of(format)),
               image);
  }

  std::uint64_t size_bytes() const override { return file_.size(); }

  void finish(bool durable) override {
    check(archive_write_close(archive_.get()));
    file_.commit(durable);
  }

 private:
  void add_member(const std::string& name, Bytes content) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    check(archive_write_header(archive_.get(), entry.get()));
    check(archive_write_data(archive_.get(), content.data(), content.size()));
  }

  // Writing happens here, since an exception must not pass through libarchive.
  void check(la_ssize_t status) {
    if (status < ARCHIVE_WARN)
      throw Error(fmt::format("{}: {}", path_, archive_error_string(archive_.get())));
    file_.append(as_bytes(pending_));
    pending_.clear();
  }

  std::string path_;
  AtomicFile file_;
  std::string pending_;
  std::size_t members_ = 0;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace

TarReader::TarReader(FileTable shards, ShardOptions options)
    : ShardReader(std::move(shards), std::move(options)) {
  units_.resize(shards_.size());
  parallel_for(units_.size(), waiting_threads(),
               [&](std::size_t file) { units_[file] = stream_unit(file); });
  std::erase_if(units_, [](const Unit& unit) { return unit.size == 0; });
}

std::unique_ptr<RecordStream> TarReader::open_stream(std::size_t /*unit*/,
                                                     ChunkSource& source) const {
  return make_tar_stream(source, options_);
}

std::unique_ptr<ShardWriter> make_tar_writer(const std::string& path) {
  return std::make_unique<TarWriter>(path);
}

Format tar_format() {
  const auto open = [](FileTable shards, const ShardOptions& options,
                       std::vector<std::string>& /*notes*/) {
    return std::make_shared<TarReader>(std::move(shards), options);
  };
  return {.name = "tar",
          .title = "tar",
          .name_marks = {".tar", ".tgz"},
          .recognise = starts_with_tar_header,
          .open = open,
          .make_writer = make_tar_writer,
          .written_overhead_bytes = 2048};  // Two headers, the label's block and padding.
}

}  // namespace feedbench
