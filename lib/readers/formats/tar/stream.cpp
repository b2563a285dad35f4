#include "readers/formats/tar/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/byte_stream.h"

namespace feedbench {
namespace {

// WebDataset's rule: the key ends at the first dot of the base name, and the field is the rest.
struct MemberName {
  explicit MemberName(std::string_view path) {
    while (path.starts_with("./")) path.remove_prefix(2);
    const std::size_t base = path.rfind('/') + 1;
    const std::size_t dot = path.find('.', base);
    const std::string_view top = path.substr(0, path.find('/'));
    is_data = dot != base && !(top.starts_with("__") && top.ends_with("__")) && top != "__MACOSX";
    key = path.substr(0, dot);
    if (dot != std::string_view::npos) field = lower_case(path.substr(dot + 1));
    stem = path.substr(0, dot == std::string_view::npos ? dot : path.rfind('.'));
  }

  std::string key;
  std::string field;
  std::string stem;  // Up to the last dot: the better key when names themselves hold dots.
  bool is_data;
};

// Joins images to labels that come before or after them, and keeps the images in order.
class LabelJoin {
 public:
  void add_image(const MemberName& name, Record record) {
    held_bytes_ += record.image.size();
    held_.push_back({name.key, name.stem, std::move(record)});
  }

  void add_label(const MemberName& name, std::int64_t label, std::uint64_t offset) {
    if (labels_.size() >= kRememberedKeys) older_labels_ = std::exchange(labels_, {});
    labels_[name.stem] = label;
    if (unlabelled_.erase(std::hash<std::string>()(name.stem)) == 0) return;
    Record notice = Record::bad(
        offset,
        "this label is too far behind its image, which got none; repack with 'tar --sort=name'");
    notice.notice = true;
    add_image(name, std::move(notice));
  }

  // An image without a label waits a while for one, unless this is the end.
  void release(std::vector<Record>& records, bool at_end) {
    for (; !held_.empty(); held_.pop_front()) {
      auto& [key, stem, record] = held_.front();
      if (record.problem.empty() && !find_label(stem, record) && !find_label(key, record)) {
        if (!at_end && held_bytes_ < kHeldBytes && held_.size() < kRememberedKeys) return;
        if (unlabelled_.size() < 16 * kRememberedKeys)
          unlabelled_.insert(std::hash<std::string>()(stem));
      }
      held_bytes_ -= record.image.size();
      records.push_back(std::move(record));
    }
  }

 private:
  static constexpr std::size_t kHeldBytes = std::size_t{8} << 20;
  static constexpr std::size_t kRememberedKeys = std::size_t{1} << 17;

  struct Held {
    std::string key;
    std::string stem;
    Record record;
  };

  bool find_label(const std::string& key, Record& record) const {
    for (const auto* labels : {&labels_, &older_labels_}) {
      if (const auto found = labels->find(key); found != labels->end()) {
        record.label = found->second;
        return true;
      }
    }
    return false;
  }

  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::unordered_map<std::string, std::int64_t> labels_;
  std::unordered_map<std::string, std::int64_t> older_labels_;
  std::unordered_set<std::size_t> unlabelled_;
};

class TarStream final : public RecordStream {
 public:
  TarStream(ChunkSource& source, const ShardOptions& options)
      : bytes_(source, options.limits.max_inflate_bytes), options_(options) {}

  bool read(std::vector<Record>& records) override {
    bool more = archive_ || open();
    for (int members = 0; more && members < 8; ++members) more = read_member();
    if (!more && !bytes_.failure().empty()) report(bytes_.position(), bytes_.failure());
    join_.release(records, !more);
    return more;
  }

  std::string why_no_records() const override {
    if (other_fields_.empty()) return RecordStream::why_no_records();
    return fmt::format("it holds no images (keys: {})", fmt::join(other_fields_, ", "));
  }

 private:
  static constexpr std::size_t kFieldsNamed = 40;

  bool open() {
    if (std::string pointer = lfs_pointer_problem(bytes_.peek(32)); !pointer.empty()) {
      report(0, std::move(pointer));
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
    data_end_ = start_ + static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0)) +
                (size + 511) / 512 * 512;
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr) path = "";
    const MemberName name(path);
    if (!name.is_data) return true;
    const bool named_as_image =
        options_.image_key.empty() ? has_image_extension(path) : name.field == options_.image_key;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) {
      if (named_as_image && archive_entry_filetype(entry) != AE_IFDIR) {
        report(offset, "the member is a link; repack with 'tar --dereference --hard-dereference'");
      }
      return true;
    }
    return read_content(name, named_as_image, size, offset);
  }

  bool read_content(const MemberName& name, bool named_as_image, std::uint64_t size,
                    std::uint64_t offset) {
    auto content = std::make_shared<std::string>();
    if (!append(*content, std::min<std::uint64_t>(size, 32))) return cut_short(offset);
    const std::string_view label_field =
        options_.label_key.empty() ? "cls" : std::string_view(options_.label_key);
    if (name.field == label_field || name.field.ends_with("." + std::string(label_field))) {
      const auto label = parse_number<std::int64_t>(trim(*content));
      if (label) join_.add_label(name, *label, offset);
      if (!label) report(offset, "the label is not a whole number, so its image has none", true);
      return true;
    }
    const bool is_image =
        options_.image_key.empty() && sniff_image(as_bytes(*content)) != ImageFormat::unknown;
    if (!named_as_image && !is_image && !options_.opaque) {
      if (other_fields_.size() < kFieldsNamed) other_fields_.insert(name.field);
      return true;
    }
    if (size > options_.limits.max_record_bytes) {
      report(offset, oversize_problem(size, options_.limits));
      return true;
    }
    if (!append(*content, size - content->size())) return cut_short(offset);
    Record record;
    record.image = as_bytes(*content);
    record.owner = std::move(content);
    record.offset = offset;
    join_.add_image(name, std::move(record));
    bytes_.note_sample();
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

  void report(std::uint64_t offset, std::string reason, bool notice = false) {
    Record record = Record::bad(offset, std::move(reason));
    record.notice = notice;
    join_.add_image(MemberName(""), std::move(record));
  }

  void report_damage(std::uint64_t offset) {
    if (!std::exchange(in_damage_, true)) {
      report(offset, "the member's header is damaged; reading resumes at the next intact one");
    }
  }

  bool cut_short(std::uint64_t offset) {
    if (bytes_.ended_by_itself())
      report(offset, "the shard is cut short or unreadable from here on");
    return false;
  }

  ByteStream bytes_;
  const ShardOptions& options_;
  std::set<std::string> other_fields_;  // Of members that are neither image nor label.
  std::unique_ptr<archive, int (*)(archive*)> archive_{nullptr, archive_read_free};
  LabelJoin join_;
  std::uint64_t start_ = 0;
  std::uint64_t data_end_ = 0;
  bool in_damage_ = false;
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
  return std::make_unique<TarStream>(source, options);
}

}  // namespace feedbench
