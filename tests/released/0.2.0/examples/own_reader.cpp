// own_reader DATA PACK: packs a folder of images into a format of your own (images back to back),
// and benchmarks its reader beside the built-in ones, with the same verdict and report.

#include <feedbench/core/file.h>
#include <feedbench/report/report.h>
#include <feedbench/suite/suite.h>

#include <iostream>

using namespace feedbench;

class PackReader final : public Reader {
 public:
  PackReader(const Reader& images, std::string path) : path_(std::move(path)) {
    AtomicFile pack(path_);
    for (std::size_t i = 0; i < images.units().size(); ++i) {
      const std::string image = read_text(images.path(i)).value_or("");
      units_.push_back({.kind = Unit::Kind::range, .offset = pack.size(), .size = image.size()});
      pack.append(as_bytes(image));
    }
    pack.commit();
  }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t /*unit*/) const override { return path_; }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    records.push_back({.image = bytes, .offset = units_[unit].offset});
  }

 private:
  std::string path_;
  std::vector<Unit> units_;
};

int main(int argc, char** argv) try {
  if (argc != 3) throw UsageError("usage: own_reader DATA PACK");
  RunOptions options{
      .data = {argv[1]}, .readers = {"raw", "tfrecord"}, .batches = {16}, .seconds = 4};
  options.own_readers = {
      {"pack", std::make_shared<PackReader>(*open_dataset(options.data).reader, argv[2])}};
  std::cout << terminal_report(run_suite(options));
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
