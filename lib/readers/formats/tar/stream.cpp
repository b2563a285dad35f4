#include "readers/formats/tar/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/byte_stream.h"
#include "readers/formats/tar/index.h"
#include "readers/formats/tar/sample_join.h"

namespace feedbench {
namespace {

class TarStream final : public RecordStream {
 public:
  TarStream(ChunkSource& source, const ShardOptions& options, bool only_locates)
      : bytes_(source, options.limits.max_inflate_bytes),
        options_(options),
        image_field_(lower_case(options.image_key)),
        label_field_(options.label_key.empty() ? "cls" : lower_case(options.label_key)),
        only_locates_(only_locates),
        join_({only_locates ? FieldChoice() : options.fields, !options.opaque, only_locates,
               options.mask_key}) {}

  bool read(std::vector<Record>& records) override {
    bool more = archive_ || open();
    for (int members = 0; more && members < 8; ++members) more = read_member();
    if (!more && !bytes_.failure().empty()) lose(bytes_.position(), bytes_.failure());
    join_.release(
        records, [&](Gap gap) { add_gap(records, std::move(gap)); }, !more);
    return more;
  }

  std::string why_no_records() const override {
    if (has_images_) return "";
    if (other_fields_.empty()) return RecordStream::why_no_records();
    for (const char* archive : {"tar", "tar.gz", "tgz", "zip"}) {
      if (other_fields_.contains(archive))
        return fmt::format("it holds {}s; extract them first", archive);
    }
    return fmt::format("it holds no images (keys: {})", fmt::join(other_fields_, ", "));
  }

 private:
  static constexpr std::size_t kFieldsNamed = 40;
  static constexpr std::size_t kLinkableLabels = std::size_t{1} << 17;

  bool open() {
    if (std::string pointer = lfs_pointer_problem(bytes_.peek(32)); !pointer.empty()) {
      lose(0, std::move(pointer));
      return false;
    }
    // libarchive gives up on an archive whose very first header is damaged.
    for (Bytes head = bytes_.peek(512); !starts_with_tar_header(head); head = bytes_.peek(512)) {
      head = head.first(std::min<std::size_t>(head.size(), 512));
      if (head.size() < 512 && bytes_.ended_early()) return false;
      if (std::any_of(head.begin(), head.end(), [](auto byte) { return byte != 0; }))
        report_damage(0);
      if (head.size() < 512) return false;
      bytes_.skip(512);
    }
    start_ = bytes_.position();
    archive_.reset(archive_read_new());
    archive_read_support_format_tar(archive_.get());
    archive_read_set_options(archive_.get(), "tar:read_concatenated_archives");
    const auto pull = [](archive* /*unused*/, void* self, const void** data) -> la_ssize_t {
      ByteStream& bytes = static_cast<TarStream*>(self)->bytes_;
      const Bytes block = bytes.peek(1);
      bytes.skip(block.size());
      *data = block.data();
      return static_cast<la_ssize_t>(block.size());
    };
    return archive_read_open(archive_.get(), this, nullptr, pull, nullptr) == ARCHIVE_OK ||
           cut_short(start_);
  }

  bool read_member() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    const std::uint64_t offset =
        start_ + static_cast<std::uint64_t>(archive_read_header_position(archive_.get()));
    if (status == ARCHIVE_EOF) {
      // A whole archive ends in zero blocks. Without them it may have been cut between members.
      return bytes_.position() <= data_end_ && cut_short(data_end_);
    }
    if (status == ARCHIVE_RETRY) {
      report_damage(offset);
      return true;
    }
    if (status < ARCHIVE_WARN) return cut_short(offset);
    in_damage_ = false;

    const auto size =
        static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(entry), 0));
    data_ = {start_ + static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0)), size};
    data_end_ = data_.offset + (size + 511) / 512 * 512;
    is_sparse_ = archive_entry_sparse_count(entry) > 0;
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr) path = "";
    const MemberName name(path);
    if (!name.is_data) return true;
    const std::string field = lower_case(name.field);
    const bool named_as_image =
        image_field_.empty() ? has_image_extension(path) : field == image_field_;
    const bool is_label = field == label_field_ || field.ends_with("." + label_field_);
    const char* link = archive_entry_hardlink(entry);
    if (link != nullptr || archive_entry_filetype(entry) == AE_IFLNK) {
      read_link(name, link != nullptr ? link : "", named_as_image, is_label, offset);
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      return read_content(name, named_as_image, is_label, size, offset);
    }
    return true;
  }

  static std::size_t hash_of(const MemberName& name) {
    return std::hash<std::string>()(name.key + "." + name.field);
  }

  bool wants(const MemberName& name) const {
    return only_locates_ || (options_.fields && options_.fields->takes(name.field));
  }

  std::string place_of_data() const { return is_sparse_ ? "sparse" : tar::place_text(data_); }

  void lose(std::uint64_t offset, std::string reason) {
    join_.add_gap({offset, std::move(reason)});
  }

  void pass_over(std::uint64_t offset, std::string reason, bool is_image) {
    is_image ? join_.add_bad(Record::bad(offset, std::move(reason)))
             : join_.add_gap({offset, std::move(reason), false});
  }

  // Tools that merge equal files leave most labels as hard links.
  void read_link(const MemberName& name, const char* target, bool named_as_image, bool is_label,
                 std::uint64_t offset) {
    if (const auto label = labels_.find(hash_of(MemberName(target)));
        is_label && label != labels_.end()) {
      join_.add_part({name, offset, label->second.first, label->second.second});
    } else if (named_as_image || is_label || wants(name)) {
      pass_over(offset, "the member is a link; repack with 'tar --dereference --hard-dereference'",
                named_as_image);
    }
  }

  bool read_content(const MemberName& name, bool named_as_image, bool is_label, std::uint64_t size,
                    std::uint64_t offset) {
    std::string content;
    if (!append(content, std::min<std::uint64_t>(size, 32))) return cut_short(offset);
    if (const auto label =
            is_label && content.size() == size ? parse_label(content) : std::nullopt) {
      if (only_locates_) content = place_of_data();
      if (labels_.size() < kLinkableLabels) labels_[hash_of(name)] = {*label, content};
      join_.add_part({name, offset, label, std::move(content)});
      return true;
    }
    if (is_label)
      pass_over(offset, "the label is not a whole number, so its image has none", false);
    const bool is_image =
        !is_label &&
        (named_as_image || options_.opaque ||
         (image_field_.empty() && sniff_image(as_bytes(content)) != ImageFormat::unknown));
    if (!is_image && other_fields_.size() < kFieldsNamed)
      other_fields_.insert(lower_case(name.field));
    if (!is_image && !wants(name)) return true;
    if (size > options_.limits.max_record_bytes && (is_image || !only_locates_)) {
      pass_over(offset, oversize_problem(size, options_.limits), is_image);
      return true;
    }
    if (size <= options_.limits.max_record_bytes && !append(content, size - content.size()))
      return cut_short(offset);
    if (only_locates_) content = place_of_data();
    if (!is_image) {
      join_.add_part({name, offset, std::nullopt, std::move(content)});
      return true;
    }
    Record record;
    const auto owner = std::make_shared<std::string>(std::move(content));
    record.image = as_bytes(*owner);
    record.owner = owner;
    record.offset = offset;
    join_.add_image(name, std::move(record));
    bytes_.note_sample();
    has_images_ = true;
    return true;
  }

  // In steps, so that a false size sets no memory aside.
  bool append(std::string& content, std::uint64_t size) {
    while (size > 0) {
      const std::size_t step = std::min<std::uint64_t>(size, 16 << 20);
      content.resize(content.size() + step);
      if (archive_read_data(archive_.get(), &content[content.size() - step], step) !=
          static_cast<la_ssize_t>(step))
        return false;
      size -= step;
    }
    return true;
  }

  void report_damage(std::uint64_t offset) {
    if (!std::exchange(in_damage_, true)) {
      lose(offset, "the member's header is damaged; reading resumes at the next intact one");
    }
  }

  bool cut_short(std::uint64_t offset) {
    if (bytes_.ended_by_itself()) lose(offset, "the shard is cut short or unreadable from here on");
    return false;
  }

  ByteStream bytes_;
  const ShardOptions& options_;
  std::string image_field_;
  std::string label_field_;
  bool only_locates_;
  // With their members' content, by the hashes of their names.
  std::unordered_map<std::size_t, std::pair<std::int64_t, std::string>> labels_;
  std::set<std::string> other_fields_;  // Of members that are neither image nor label.
  std::unique_ptr<archive, int (*)(archive*)> archive_{nullptr, archive_read_free};
  SampleJoin join_;
  std::uint64_t start_ = 0;
  tar::Place data_;  // Of the latest member.
  bool is_sparse_ = false;
  std::uint64_t data_end_ = 0;
  bool in_damage_ = false;
  bool has_images_ = false;
};

}  // namespace

bool starts_with_tar_header(Bytes bytes) {
  if (bytes.size() < 512) return false;
  const std::string field(as_text(bytes.subspan(148, 8)));
  long as_unsigned = 0;
  long as_signed = 0;
  for (std::size_t i = 0; i < 512; ++i) {
    const std::uint8_t byte = i >= 148 && i < 156 ? ' ' : bytes[i];
    as_unsigned += byte;
    as_signed += static_cast<std::int8_t>(byte);
  }
  const long stored = std::strtol(field.c_str(), nullptr, 8);
  return stored > 0 && (stored == as_unsigned || stored == as_signed);
}

std::unique_ptr<RecordStream> make_tar_stream(ChunkSource& source, const ShardOptions& options) {
  return std::make_unique<TarStream>(source, options, false);
}

std::unique_ptr<RecordStream> make_tar_locator(ChunkSource& source, const ShardOptions& options) {
  return std::make_unique<TarStream>(source, options, true);
}

}  // namespace feedbench
