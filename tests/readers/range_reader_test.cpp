#include "feedbench/readers/range_reader.h"

#include "feedbench/readers/format.h"
#include "support/catch.h"

namespace feedbench::test {
namespace {

class PlacedRecords final : public RangeReader {
 public:
  PlacedRecords() : RangeReader({}, {}) {}
  using RangeReader::add_record;

 private:
  Record parse_record(std::size_t number, Bytes bytes) const override {
    return {bytes, static_cast<std::int64_t>(number)};
  }
};

}  // namespace

TEST_CASE("records share a range only if they are near and in one file", "[readers]") {
  PlacedRecords reader;
  reader.add_record(0, 10, 2);
  reader.add_record(0, 15, 3);             // A small gap.
  reader.add_record(0, 500'000, 9);        // A large one.
  reader.add_record(0, 100, 9);            // Far back.
  reader.add_record(1, 109, 600'000);      // Another file.
  reader.add_record(1, 600'109, 600'000);  // Past 1 MiB.
  std::vector<std::uint32_t> counts;
  for (const Unit& unit : reader.units()) counts.push_back(unit.records);
  CHECK(counts == std::vector<std::uint32_t>{2, 1, 1, 1, 1});
  CHECK((reader.units()[0].offset == 10 && reader.units()[0].size == 8));

  std::vector<Record> records;
  reader.unpack(0, as_bytes("ab...cde"), records);
  reader.unpack(0, as_bytes("ab...cd"), records);
  REQUIRE(records.size() == 4);
  CHECK((as_text(records[1].image) == "cde" && records[1].label == 1 && records[1].offset == 15));
  CHECK((as_text(records[2].image) == "ab" && records[3].offset == 15));
  CHECK_THAT(records[3].defect.value().reason, says("ends before"));
}

TEST_CASE("neighbours that lie backwards share a range, and keep their order", "[readers]") {
  PlacedRecords reader;
  reader.add_record(0, 16, 2);
  reader.add_record(0, 13, 3);
  reader.add_record(0, 10, 1);
  REQUIRE(reader.units().size() == 1);
  CHECK((reader.units()[0].offset == 10 && reader.units()[0].size == 8));
  std::vector<Record> records;
  reader.unpack(0, as_bytes("a..bcdef"), records);
  std::string joined;
  for (const Record& record : records) joined += as_text(record.image);
  CHECK(joined == "efbcda");
}

TEST_CASE("a name that two formats could claim goes to its last mark", "[readers]") {
  CHECK(format_of_file_name("train-00000-of-00008.TAR.gz") == DatasetFormat::tar);
  CHECK(format_of_file_name("a.target-00000-of-00008") == DatasetFormat::tfrecord);
  CHECK_FALSE(format_of_file_name("notes"));
  CHECK((find_format("tar") == DatasetFormat::tar &&
         find_format("tfrecord") == DatasetFormat::tfrecord));
}

}  // namespace feedbench::test
