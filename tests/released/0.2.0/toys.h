#pragma once

// A store and a format as a user would add them, from the public headers alone.

#include <feedbench/core/file.h>
#include <feedbench/readers/format.h>
#include <feedbench/readers/range_reader.h>

#include <atomic>
#include <cstring>
#include <map>
#include <set>

namespace toy {

using namespace feedbench;

/// Files in memory. Fill it before loading from it.
class MapStore final : public Store {
 public:
  EntryStatus status(const std::string& path) const override {
    if (const auto file = files.find(path); file != files.end())
      return {0, EntryKind::file, file->second.size()};
    const std::string folder = path.ends_with('/') ? path : path + "/";
    const auto inside = files.lower_bound(folder);
    if (inside != files.end() && inside->first.starts_with(folder)) return {0, EntryKind::folder};
    return {ENOENT};
  }

  FolderId list(const std::string& folder, const EachEntry& each) const override {
    std::set<std::string> seen;
    for (auto file = files.lower_bound(folder);
         file != files.end() && file->first.starts_with(folder); ++file) {
      const std::string rest = file->first.substr(folder.size());
      const std::string name = rest.substr(0, rest.find('/'));
      if (seen.insert(name).second) each(name, name == rest ? EntryKind::file : EntryKind::folder);
    }
    return std::nullopt;
  }

  void read(Read& read) const override {
    read.started = read.opened = Clock::now();
    const auto file = files.find(read.path);
    read.error = file == files.end() ? ENOENT : 0;
    std::string_view bytes = read.error == 0 ? std::string_view(file->second) : "";
    bytes = bytes.substr(std::min<std::size_t>(read.offset, bytes.size()),
                         read.size.value_or(bytes.size()));
    read.buffer->resize(bytes.size());
    std::copy(bytes.begin(), bytes.end(), read.buffer->data());
    read.finished = Clock::now();
  }

  void evict(const std::vector<std::string>& paths) const override { evicted += paths.size(); }
  int suited_depth(const std::string& /*path*/) const override { return 7; }

  std::map<std::string, std::string> files;
  mutable std::atomic<std::size_t> evicted = 0;
};

// A shard is "TOY1", and then for each sample a Header and the image.
inline constexpr std::string_view kMagic = "TOY1";

struct Header {
  std::uint32_t size;
  std::int32_t label;
};

inline std::string record_of(std::string_view image, std::int64_t label) {
  const Header header{static_cast<std::uint32_t>(image.size()), static_cast<std::int32_t>(label)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(image);
}

class ToyReader final : public RangeReader {
 public:
  ToyReader(FileTable shards, const ShardOptions& options)
      : RangeReader(std::move(shards), options) {
    Buffer bytes;
    for (std::uint32_t file = 0; file < shards_.size(); ++file) {
      Read read{.path = shards_.path(file),
                .offset = kMagic.size(),
                .size = sizeof(Header),
                .buffer = &bytes};
      for (options_.store->read(read); bytes.size() == sizeof(Header); options_.store->read(read)) {
        Header header{};
        std::memcpy(&header, bytes.data(), sizeof header);
        add_record(file, read.offset + sizeof header, header.size);
        labels_.push_back(header.label);
        read.offset += sizeof header + header.size;
      }
    }
  }

 private:
  Record parse_record(std::size_t number, Bytes bytes) const override {
    return {bytes, labels_[number]};
  }

  std::vector<std::int64_t> labels_;
};

class ToyWriter final : public ShardWriter {
 public:
  explicit ToyWriter(const std::string& path) : file_(path) { file_.append(as_bytes(kMagic)); }

  void add(std::string_view /*key*/, Bytes image, std::int64_t label) override {
    file_.append(as_bytes(record_of(as_text(image), label)));
  }
  std::uint64_t size_bytes() const override { return file_.size(); }
  void finish(bool durable) override { file_.commit(durable); }

 private:
  AtomicFile file_;
};

inline Format toy_format() {
  return {
      .name = "toy",
      .title = "Toy",
      .name_marks = {".toy"},
      .recognise = [](Bytes head) { return as_text(head).starts_with(kMagic); },
      .open =
          [](FileTable shards, const ShardOptions& options, std::vector<std::string>& /*notes*/) {
            return std::make_shared<ToyReader>(std::move(shards), options);
          },
      .make_writer = [](const std::string& path) { return std::make_unique<ToyWriter>(path); }};
}

}  // namespace toy
