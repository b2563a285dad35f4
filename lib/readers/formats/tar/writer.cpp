#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/formats/built_in.h"
#include "readers/formats/tar/index.h"
#include "readers/formats/tar/sample_join.h"

namespace feedbench {
namespace {

// One that stays inside the folder that it is unpacked in, and that no dot ends early.
std::string as_member_key(std::string_view stem) {
  std::string key;
  for (const std::string_view part : split(stem, "/")) {
    if (part != ".") key.append(part == ".." ? "_" : part).push_back('/');
  }
  if (key.empty()) return "_";
  key.pop_back();
  std::replace(key.begin() + static_cast<std::ptrdiff_t>(key.rfind('/') + 1), key.end(), '.', '_');
  return MemberName(key).is_data ? key : "_/" + key;
}

std::string extension_for(Bytes image) {
  const ImageFormat format = sniff_image(image);
  return std::string(
      format == ImageFormat::jpeg || format == ImageFormat::unknown ? "jpg" : name_of(format));
}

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
    add_with_extras(key, image, label, {});
  }

  void add_with_extras(std::string_view key, Bytes image, std::int64_t label,
                       const Extras& extras) override {
    const bool from_tar = !extras.image_field.empty();
    const std::string given(extras.key.empty() ? key : extras.key);
    const bool is_file_name = !from_tar && has_image_extension(given);
    const std::string stem = is_file_name ? given.substr(0, given.rfind('.')) : given;
    std::string name = as_member_key(stem);
    // WebDataset groups neighbours. Files must stay apart when the shard is unpacked, too.
    while (from_tar ? name == last_key_ : !keys_.insert(name).second)
      name += fmt::format("_{}", samples_);
    last_key_ = name;
    ++samples_;

    std::set<std::string> taken;
    const auto places = std::make_shared<Extras>(Extras{.key = name});
    const auto add_field = [&](std::string field, Bytes content) {
      std::replace(field.begin(), field.end(), '/', '_');
      while (!taken.insert(lower_case(field)).second) field.insert(0, "source_");
      const tar::Place place = add_member(name + "." + field, content);
      places->fields.push_back({field, SampleField::Texts{tar::place_text(place)}});
      return field;
    };
    const bool keeps_label_field = extension_of("." + extras.label_field) == "cls";
    if (label != kNoLabel)
      places->label_field = add_field(keeps_label_field ? extras.label_field : "cls",
                                      as_bytes(std::to_string(label)));
    Record indexed{.label = label, .offset = end_of_members(), .extras = places};
    places->image_field = add_field(from_tar ? extras.image_field : extension_for(image), image);
    indexed.copy_image(as_bytes(std::get<SampleField::Texts>(places->fields.back().values)[0]));
    places->fields.pop_back();
    if (name != stem && (is_file_name || !extras.key.empty())) add_field("key", as_bytes(given));
    for (const SampleField& field : extras.fields) {
      for (const auto& [field_name, content] : field.as_files())
        add_field(field_name, as_bytes(content));
    }
    index_ += tar::line_of_record(indexed);
  }

  std::uint64_t size_bytes() const override { return file_.size(); }

  void finish(bool durable) override {
    check(archive_write_close(archive_.get()));
    AtomicFile index(path_ + ".idx");
    index.append(as_bytes(tar::index_heading(file_.size()) + index_));
    index.commit(durable);  // First, so that a whole shard always has its index.
    file_.commit(durable);
  }

 private:
  // A member's padding is written only with the next header.
  std::uint64_t end_of_members() const { return divide_up(file_.size(), 512) * 512; }

  tar::Place add_member(const std::string& name, Bytes content) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    check(archive_write_header(archive_.get(), entry.get()));
    const tar::Place place{file_.size(), content.size()};
    check(archive_write_data(archive_.get(), content.data(), content.size()));
    return place;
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
  std::string index_;
  std::size_t samples_ = 0;
  std::unordered_set<std::string> keys_;
  std::string last_key_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace

std::unique_ptr<ShardWriter> make_tar_writer(const std::string& path) {
  return std::make_unique<TarWriter>(path);
}

}  // namespace feedbench
