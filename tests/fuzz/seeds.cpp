// Writes a starting corpus for each parser into the folder that it is given.

#include <filesystem>

#include "feedbench/core/file.h"
#include "readers/formats/tfrecord/example.h"
#include "support/fixtures.h"

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace feedbench;
  using namespace feedbench::test;
  const auto write = [&](const std::string& parser, const std::vector<std::string>& seeds) {
    const std::string folder = std::string(argv[1]) + "/" + parser;
    std::filesystem::create_directories(folder);
    for (std::size_t i = 0; i < seeds.size(); ++i)
      write_file(folder + "/" + std::to_string(i), as_bytes(seeds[i]));
  };
  const std::string tar = tar_of({{"a.cls", "1"}, {"a.jpg", jpeg(1)}}, true);
  write("tfrecord",
        {tfrecord_of(2), deflate_as(tfrecord_of(2), true), deflate_as(tfrecord_of(1), false)});
  write("tar", {tar, deflate_as(tar, true)});
  write("example", {serialise_example("key", as_bytes(jpeg(1).substr(0, 20)), 3)});
  write("index", {"0 20\n20 30\r\n50 50\n"});
  write("list", {"a b.jpg 1\r\n\"c\"\"d.png\",2.0\n# note\nname;3\n", std::string("\xFF\xFE"
                                                                                  "a\0.\0j\0p\0g\0",
                                                                                  12)});
  write("coco", {R"({"images": [{"id": 1, "file_name": "a.jpg", "width": 4, "height": 2}],
      "annotations": [{"image_id": 1, "category_id": 7, "bbox": [0, 0, 1.5, 1]}],
      "categories": [{"id": 7, "name": "cat"}]})"});
  write("yolo", {"0 0.5 0.5 0.2 0.2\r\n1 0 0 1 0 1 1\n", "0 .5 .5 .2 .2 0.1 0.1 2 0 0 0\n"});
  write("yaml", {"path: a\ntrain: [b, c]\nval: d\nnames: {0: e, 2: f}\nkpt_shape: [2, 3]\n"});
  write(
      "s3",
      {"<ListBucketResult><IsTruncated>false</IsTruncated><EncodingType/><Contents><Key>a+%2B</Key>"
       "<Size>1</Size></Contents><CommonPrefixes><Prefix>b/</Prefix></CommonPrefixes></"
       "ListBucketResult>",
       "bytes 0-9/10", "[profile a]\ns3 =\n  b = c\n# d\n"});
  write("video", {std::string("\x47\x41\0\x30\1\0\0\0\1\xE0\0\0\x80\0\0", 15) +
                  std::string(173, 'a') + "\x47\1"});
  write("exif", {with_orientation(jpeg(1), 6), jpeg(2, 8, 8, {.progressive = true}),
                 "P6 1 1 255 abc", "RIFF....WEBPVP8X.........."});
  write("jpeg", {jpeg(1, 17, 9), jpeg(2, 40, 24, {50, 2, 1, false, 2}),
                 jpeg(3, 24, 24, {100, 1, 1}), jpeg(4, 96, 64, {100, 1, 1})});
}
