#include <fmt/format.h>

#include <map>

#include "readers/formats/arrow/batch.h"
#include "readers/formats/built_in.h"
#include "readers/formats/columnar/column_reader.h"

namespace feedbench {
namespace arrow {
namespace {

// A file is a stream with this in front, and a footer that is not needed.
constexpr std::string_view kFileMagic("ARROW1\0\0", 8);
constexpr std::uint32_t kContinuation = 0xFFFFFFFF;
constexpr std::uint64_t kLargestMessageBytes = 64 << 20;
// One read brings a message, the labels before it and the offsets after it into the page cache.
constexpr std::uint64_t kAroundMessageBytes = 4096;

enum MessageType : std::uint8_t { kSchemaMessage = 1, kDictionaryMessage, kBatchMessage };

bool starts_as_arrow(Bytes head) {
  return as_text(head).starts_with(kFileMagic) ||
         (head.size() >= 12 && number_at<std::uint32_t>(head, 0) == kContinuation &&
          number_at<std::uint32_t>(head, 4) % 8 == 0 && number_at<std::uint32_t>(head, 8) > 0 &&
          number_at<std::uint32_t>(head, 8) < 64);
}

class File final : public ColumnFile {
 public:
  File(ShardBytes file, Decompressor decompressor)
      : file_(std::move(file)), decompressor_(std::move(decompressor)) {
    const HeldBytes head = file_.read_up_to(0, 12);
    if (!starts_as_arrow(head.bytes)) throw Damage("it does not start as an Arrow file does");
    std::uint64_t offset = as_text(head.bytes).starts_with(kFileMagic) ? kFileMagic.size() : 0;
    try {
      while (offset < file_.size() && take_message(offset)) {
      }
    } catch (const Damage& found) {
      if (batches_.empty()) throw;
      damage = fmt::format("nothing can be reached from byte {} on: {}", offset, found.what());
    } catch (const UsageError& unsupported) {
      throw UsageError(fmt::format("{}: {}", file_.path(), unsupported.what()));
    }
  }

  std::vector<RowRun> runs(std::size_t column) const override {
    const Leaf& leaf = leaves_[column];
    std::vector<RowRun> all;
    std::uint64_t first_row = 0;
    std::shared_ptr<const Cells> dictionary;
    for (std::size_t i = 0; i < batches_.size(); ++i) {
      if (leaf.dictionary) update_dictionary(leaf, i, dictionary);
      for (RowRun& run : runs_in_batch(batches_[i], leaf, file_, decompressor_)) {
        run.first_row += first_row;
        if (leaf.dictionary) run.decode = through(dictionary, std::move(run.decode));
        all.push_back(std::move(run));
      }
      first_row += batches_[i].rows;
    }
    return all;
  }

 private:
  struct DictionaryPart {
    std::int64_t id;
    bool adds;  // To the one before, which it otherwise replaces.
    Batch batch;
  };

  // False at the mark that ends the stream.
  bool take_message(std::uint64_t& offset) {
    const std::uint64_t before = std::min(offset, kAroundMessageBytes);
    HeldBytes held = file_.read_up_to(offset - before, before + 2 * kAroundMessageBytes);
    require_sound(number_at<std::uint32_t>(held.bytes, before) == kContinuation, "a message");
    const std::uint64_t size = number_at<std::uint32_t>(held.bytes, before + 4);
    if (size == 0) return false;
    require_sound(size <= kLargestMessageBytes, "a message's length");
    if (before + 8 + size > held.bytes.size())
      held = file_.read(offset - before, before + 8 + size);
    const Table message = Table::root_of(held.bytes.subspan(before + 8, size));
    const Batch::Place body{offset + 8 + size, message.number<std::uint64_t>(3)};
    if (!file_.holds(body.offset, body.size)) throw Damage("the file is cut short");
    const Table header = message.table(2);
    const unsigned type = message.number<std::uint8_t>(1);
    require_sound((type == kSchemaMessage) == !std::exchange(has_schema_, true), "a message");
    if (type == kSchemaMessage) {
      Schema schema(header);
      columns = std::move(schema.columns);
      leaves_ = std::move(schema.leaves);
      features = std::move(schema.features);
    } else if (type == kDictionaryMessage) {
      dictionaries_.emplace(batches_.size(), DictionaryPart{header.number<std::int64_t>(0),
                                                            header.number<std::uint8_t>(2) != 0,
                                                            Batch(header.table(1), body)});
    } else {
      require_sound(type == kBatchMessage, "a message");
      rows += batches_.emplace_back(header, body).rows;
    }
    offset = body.offset + body.size;
    return true;
  }

  // With the parts that come just before that batch.
  void update_dictionary(const Leaf& leaf, std::size_t batch,
                         std::shared_ptr<const Cells>& dictionary) const {
    for (auto [entry, end] = dictionaries_.equal_range(batch); entry != end; ++entry) {
      const DictionaryPart& part = entry->second;
      if (part.id != leaf.dictionary) continue;
      Cells all = part.adds && dictionary ? *dictionary : Cells();
      for (const RowRun& run :
           runs_in_batch(part.batch, {.values = leaf.dictionary_values}, file_, decompressor_)) {
        const Cells cells = read_run(file_, run);
        require_sound(cells.values() == run.rows, "a dictionary");
        for (std::size_t i = 0; i < run.rows; ++i) all.append_value(cells, i);
        all.owners.insert(all.owners.end(), cells.owners.begin(), cells.owners.end());
      }
      dictionary = std::make_shared<const Cells>(std::move(all));
    }
    require_sound(dictionary != nullptr, "a dictionary");
  }

  static std::function<Cells(Bytes)> through(std::shared_ptr<const Cells> dictionary,
                                             std::function<Cells(Bytes)> indices_of) {
    return [dictionary = std::move(dictionary), indices_of = std::move(indices_of)](Bytes bytes) {
      Cells cells = indices_of(bytes);
      for (const std::int64_t index : std::exchange(cells.integers, {}))
        cells.append_value(*dictionary, static_cast<std::uint64_t>(index));
      cells.owners = {dictionary};
      return cells;
    };
  }

  ShardBytes file_;
  Decompressor decompressor_;
  bool has_schema_ = false;
  std::vector<Leaf> leaves_;
  std::vector<Batch> batches_;
  std::multimap<std::size_t, DictionaryPart> dictionaries_;  // By the batch that they precede.
};

std::unique_ptr<ColumnFile> open_file(const ShardBytes& file, const Decompressor& decompressor) {
  return std::make_unique<File>(file, decompressor);
}

// `datasets` keeps what `map`, `filter` and `shuffle` gave beside the data.
std::shared_ptr<const Reader> open_without_caches(FileTable shards, const ShardOptions& options,
                                                  std::vector<std::string>& notes) {
  FileTable data = shards.where([](const std::string& key) {
    return !std::string_view(key).substr(key.rfind('/') + 1).starts_with("cache-");
  });
  if (data.size() > 0 && data.size() < shards.size()) {
    notes.push_back(fmt::format("{} files that hold what `datasets` has cached were ignored.",
                                shards.size() - data.size()));
    shards = std::move(data);
  }
  return open_column_files(open_file, std::move(shards), options, notes);
}

}  // namespace
}  // namespace arrow

Format arrow_format() {
  return {.name = "arrow",
          .title = "Arrow",
          .name_marks = {".arrow"},
          .recognise = arrow::starts_as_arrow,
          .open = arrow::open_without_caches,
          .default_split = "train",
          .gives_way = true};
}

}  // namespace feedbench
