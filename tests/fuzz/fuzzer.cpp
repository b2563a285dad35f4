// libFuzzer's entry for each of our parsers. Besides crashes, each checks what must always hold.

#include <cstdlib>
#include <map>
#include <utility>

#include "feedbench/core/address.h"
#include "feedbench/core/text.h"
#include "fuzz/fuzzer.h"
#include "readers/formats/tar/sample_table.h"
#include "readers/formats/tar/stream.h"
#include "readers/formats/tfrecord/example.h"
#include "readers/formats/tfrecord/framing.h"
#include "readers/formats/tfrecord/stream.h"
#include "readers/formats/video/track.h"
#include "readers/layouts/coco/annotations.h"
#include "readers/layouts/list/columns.h"
#include "readers/layouts/list/lines.h"
#include "readers/layouts/yolo/description.h"
#include "readers/seek_points.h"
#include "store/http/message.h"
#include "store/hub/hub_lister.h"
#include "store/s3/listing.h"
#include "store/s3/settings.h"
#include "support/one_file.h"

namespace feedbench {
namespace {

class SlicedSource final : public ChunkSource {
 public:
  SlicedSource(Bytes bytes, std::size_t step) : rest_(bytes), step_(step) {}

  // Each chunk is an allocation of its own, so that ASan sees a use of an old one.
  Bytes next() override {
    const Bytes slice = rest_.first(std::min(rest_.size(), step_));
    chunk_ = std::vector(slice.begin(), slice.end());
    rest_ = rest_.subspan(slice.size());
    return chunk_;
  }

 private:
  Bytes rest_;
  std::size_t step_;
  std::vector<std::uint8_t> chunk_;
};

std::vector<std::uint64_t> sample_offsets(Bytes bytes, bool tar, std::size_t step) {
  const ShardOptions options{.opaque = !tar || step % 2 == 0,
                             .limits = {.max_record_bytes = 1 << 20, .max_inflate_bytes = 1 << 20},
                             .fields = FieldChoice()};
  SlicedSource source(bytes, step);
  const auto stream =
      tar ? make_tar_stream(source, options) : make_tfrecord_stream(source, options);
  std::vector<Record> records;
  while (stream->read(records)) {
  }
  std::vector<std::uint64_t> offsets;
  for (const Record& record : records) {
    if (record.defect) continue;
    require(offsets.empty() || record.offset > offsets.back(), "no sample comes twice");
    require(record.owner != nullptr, "a stream's record owns its bytes");
    offsets.push_back(record.offset.value_or(0));
  }
  return offsets;
}

void fuzz_tfrecord(Bytes bytes) {
  sample_offsets(bytes, false, 512);
  // Random bytes never pass a CRC, so they also go between two good records.
  const std::string good = tfrecord::frame(as_text(bytes.first(bytes.size() / 2)));
  const std::string shard = good + std::string(as_text(bytes)) + good;
  const auto offsets = sample_offsets(as_bytes(shard), false, 13 + bytes.size() % 50);
  require(!offsets.empty() && offsets == sample_offsets(as_bytes(shard), false, shard.size()),
          "chunks make no difference");
}

void fuzz_tar(Bytes bytes) {
  sample_offsets(bytes, true, 700);
  sample_offsets(bytes, true, 701);
}

void fuzz_example(Bytes bytes) {
  const Record record = parse_example(bytes, {.fields = FieldChoice()});
  require(
      record.defect || (record.image.data() >= bytes.data() &&
                        record.image.data() + record.image.size() <= bytes.data() + bytes.size()),
      "the image lies in the payload");
}

void fuzz_index(Bytes bytes) {
  std::uint64_t total = 0;
  const auto sizes = tfrecord::parse_index(as_text(bytes), 100);
  for (const std::uint32_t size : sizes.value_or(std::vector<std::uint32_t>{100})) total += size;
  require(total == 100, "an accepted index tiles its shard");
}

void fuzz_tar_index(Bytes bytes) {
  constexpr std::uint64_t kShardBytes = 100'000;
  const auto look_at = [](const tar::IndexedSample& sample) {
    require(tar::place_to_read(sample, false).end() <= kShardBytes, "a sample lies in its shard");
  };
  tar::parse_index(
      as_text(bytes), kShardBytes, look_at,
      [](const Record& bad) { require(!bad.defect->reason.empty(), "a defect has a reason"); },
      [](const Gap& gap) { require(!gap.reason.empty(), "a gap has a reason"); });
}

void fuzz_gzip(Bytes bytes) {
  SlicedSource stored(bytes, 64);
  SeekPointFinder finder(stored, 16, 1 << 20);
  std::string whole;
  for (Bytes chunk = finder.next(); !chunk.empty(); chunk = finder.next()) whole += as_text(chunk);
  const std::optional<SeekPoints> points = finder.finish();
  if (!points) return;
  const std::size_t point = points->point_before(whole.size() / 2);
  std::vector<std::uint8_t> rest(whole.size() - points->inflated_start(point));
  if (rest.empty()) return;
  points->inflate(point, bytes.subspan(points->stored_start(point)), rest);
  require(whole.ends_with(as_text(rest)), "a seek point gives what the start does");
}

void fuzz_list(Bytes bytes) {
  std::size_t line = 0;
  parse_file_list(to_utf8(as_text(bytes)), [&](const ListEntry& entry) {
    require(entry.line > std::exchange(line, entry.line), "one entry per line");
    require(printable(entry.path).find('\n') == std::string::npos, "a name prints on one line");
  });
  if (const auto head = TableHead::of(as_text(bytes))) {
    const std::vector<std::size_t> columns = head->image_columns();
    require(head->width >= 2 && head->label_column(columns).value_or(0) < head->width,
            "a table's columns are its own");
  }
  std::string quoted = "a,\"";
  for (const char c : as_text(bytes)) quoted.append(c == '"' ? 2 : 1, c);
  parse_csv(quoted + "\"\n", ',', [&](const CsvRow& row) {
    require(row.size() == 2 && row[1] == as_text(bytes), "a quoted cell holds any bytes");
    return true;
  });
}

void fuzz_file(const char* name, Bytes bytes) {
  require(test::content_of(name, bytes).kept_its_counts, "a range gives the records it promised");
}

void fuzz_coco(Bytes bytes) {
  Record padded;
  padded.copy_image(bytes);
  try {
    const CocoFile file(padded.image);
    for (const CocoFile::Annotation& annotation : file.annotations) {
      require(annotation.image < file.images.size() && annotation.label < std::ssize(file.classes),
              "an annotation's image and class are the file's");
      require(annotation.json.data() + annotation.json.size() <=
                  as_text(padded.image).data() + bytes.size(),
              "its text lies in the file");
    }
  } catch (const UsageError&) {
    return;
  }
}

void fuzz_yaml(Bytes bytes) {
  try {
    require(!YoloDescription::parse(std::string(as_text(bytes)), "").splits.empty(),
            "a set has a split");
  } catch (const UsageError&) {
    return;
  }
}

void fuzz_yolo(Bytes bytes) {
  const std::string text(as_text(bytes));
  const YoloLabels labels{.keypoint_numbers = bytes.size() % 4 < 2 ? 0 : bytes.size() % 4,
                          .keypoints = 2};
  Extras extras{.fields = {{"labels.txt", SampleField::Texts{text}}}};
  try {
    labels.add_fields(extras.fields);
  } catch (const Error&) {
    return;
  }
  labels.move(extras, {1.2, -0.3, -1.5, 1.1});  // Throws if what it writes cannot be read.
}

void fuzz_video(Bytes bytes) {
  std::string packet;
  require(!video::container_of(bytes) || bytes.size() >= 12, "a container has a header");
  video::gather_packet(video::Container::transport, bytes, 300, packet);
  require(packet.size() <= 300, "a packet has no more than its size");
  video::Track track;
  std::vector<std::int64_t> times;
  for (const std::uint8_t byte : bytes) {
    track.packets.push_back({.is_key = byte % 8 == 0, .is_hidden = byte % 8 == 1});
    times.push_back(byte / 8);
  }
  track.arrange(times);
  for (std::size_t frame = 0; frame < track.frames.size(); ++frame) {
    const std::uint32_t own = track.frames[frame];
    require(track.frame_of(own) == frame, "frames are in order");
    require(track.keyframe_for(track.packets[own].order) <= own, "a keyframe comes first");
  }
}

void fuzz_hub(Bytes bytes) {
  const std::string text(as_text(bytes));
  for (const hub::TreeEntry& entry : hub::parse_tree(text).value_or(std::vector<hub::TreeEntry>()))
    require(!entry.path.empty(), "an entry has a path");
  require(text.find(hub::next_page_in(text)) != std::string::npos, "a link lies in its header");
  if (const auto address = hub::HubAddress::parse("hf://datasets/" + text)) {
    const auto again = hub::HubAddress::parse(address->root() + address->path);
    require(again && again->revision == address->revision && again->path == address->path,
            "an address means what it did");
  }
}

void fuzz_s3(Bytes bytes) {
  const std::string text(as_text(bytes));
  if (const auto page = s3::parse_page(text)) {
    require(std::is_sorted(page->keys.begin(), page->keys.end(),
                           [](const auto& a, const auto& b) { return a.key < b.key; }),
            "a page is sorted");
  }
  if (const auto range = http::parse_content_range(text))
    require(range->first < range->end && range->end <= range->total.value_or(range->end),
            "a range lies in its object");
  require(s3::parse_aws_file(text).size() <= text.size(), "each section has a heading");
  require(http::percent_decoded(http::percent_encoded(text)) == text, "encoding loses nothing");
  require(without_secrets("https://" + text).find('?') == std::string::npos, "no query is shown");
}

}  // namespace
}  // namespace feedbench

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace feedbench;
  static const std::map<std::string, void (*)(Bytes)> parsers = {
      {"tfrecord", fuzz_tfrecord},
      {"tar", fuzz_tar},
      {"example", fuzz_example},
      {"index", fuzz_index},
      {"tar-index", fuzz_tar_index},
      {"gzip", fuzz_gzip},
      {"list", fuzz_list},
      {"exif", fuzz_exif},
      {"jpeg", fuzz_jpeg},
      {"png", fuzz_png},
      {"raster", fuzz_raster},
      {"coco", fuzz_coco},
      {"yolo", fuzz_yolo},
      {"yaml", fuzz_yaml},
      {"s3", fuzz_s3},
      {"hub", fuzz_hub},
      {"video", fuzz_video},
      {"chunks", fuzz_chunks},
      {"voc", fuzz_voc},
      {"npy", [](Bytes bytes) { fuzz_file("a.npy", bytes); }},
      {"npz", [](Bytes bytes) { fuzz_file("a.npz", bytes); }},
      {"parquet", [](Bytes bytes) { fuzz_file("a.parquet", bytes); }},
      {"arrow", [](Bytes bytes) { fuzz_file("a.arrow", bytes); }},
      {"zip", [](Bytes bytes) { fuzz_file("a.zip", bytes); }},
      {"mdb", [](Bytes bytes) { fuzz_file("a.mdb", bytes); }}};
  static const auto parser = parsers.at(std::getenv("FUZZ_PARSER"));
  parser({data, size});
  return 0;
}
