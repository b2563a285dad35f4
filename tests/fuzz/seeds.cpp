// Writes a starting corpus for each parser into the folder that it is given.

#include <filesystem>
#include <map>

#include "feedbench/core/file.h"
#include "readers/formats/tfrecord/example.h"
#include "support/fixtures.h"
#include "support/png_oracle.h"

namespace {

std::string little_endian(std::initializer_list<std::uint32_t> numbers) {
  return {reinterpret_cast<const char*>(std::data(numbers)), 4 * numbers.size()};
}

// 5 x 3, with a palette of four colours.
std::string bmp(std::uint32_t bits, std::uint32_t coding, const std::string& data) {
  return "BM" +
         little_endian({0, 0, 70, 40, 5, 3, bits << 16 | 1, coding, 0, 0, 0, 4, 0, 0xF800, 0x7E0,
                        0x1F, 0x123456}) +
         data;
}

// 4 x 4 RGB, in one strip or one tile.
std::string tiff(bool is_tiled, std::uint32_t bits, const std::string& data) {
  std::map<std::uint32_t, std::uint32_t> tags = {{256, 4}, {257, 4}, {258, bits}, {259, 1},
                                                 {262, 2}, {277, 3}, {284, 1}};
  tags.insert(
      {{is_tiled ? 324 : 273, 8}, {is_tiled ? 325 : 279, data.size()}, {is_tiled ? 323 : 278, 16}});
  if (is_tiled) tags[322] = 16;
  std::string file = little_endian({0x2A4949, static_cast<std::uint32_t>(8 + data.size())}) + data +
                     static_cast<char>(tags.size()) + '\0';
  for (const auto& [tag, value] : tags) file += little_endian({3 << 16 | tag, 1, value});
  return file + little_endian({0});
}

}  // namespace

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
  write("tar-index", {"512 3 a%20b cls jpg 1536 900 cls 512 1\nlost 4096 cut%20short\n"});
  write("gzip", {deflate_as(tar, true) + deflate_as(jpeg(1), true), deflate_as(jpeg(2), false)});
  write("list", {"a b.jpg 1\r\n\"c\"\"d.png\",2.0\n# note\nname;3\n", std::string("\xFF\xFE"
                                                                                  "a\0.\0j\0p\0g\0",
                                                                                  12)});
  write("coco", {R"({"images": [{"id": 1, "file_name": "a.jpg", "width": 4, "height": 2}],
      "annotations": [{"image_id": 1, "category_id": 7, "bbox": [0, 0, 1.5, 1]}],
      "categories": [{"id": 7, "name": "cat"}]})"});
  write("voc", {"<annotation><size><width>9</width><height>8</height></size><object><name>a</"
                "name><bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>7</xmax><ymax>8</ymax></"
                "bndbox><part/><point><x>1</x><y>2</y></point></object></annotation>"});
  // 4 x 2 values of two bytes in one chunk: plain, and shuffled and then packed by LZF.
  write("chunks", {std::string("\1\1\3\3\1\1\0\1\0\x10\0", 11) + "0123456789abcdef",
                   std::string("\1\1\3\3\1\1\2\1\2\0\0\1\0\6\0\1ab\xE0\5\1", 21)});
  write(
      "hub",
      {R"([{"type": "file", "oid": "1", "size": 2, "path": "a/b"}, {"type": "directory", "path": "a"}])",
       "a/b@refs/pr/1/c", R"(<a>; rel="prev", <b>; rel="next")"});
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
  const std::string noise = jpeg(1, 32, 32, {100}).substr(700, 768);
  std::vector<std::string> pngs;
  for (std::size_t first = 0; first < 12; ++first)
    pngs.push_back(png_of_noise(as_bytes(noise).subspan(first)));
  write("png", pngs);
  const std::string runs("\2\1\0\3\1\2\3\0\0\0\0\2\1\1\3\2\0\1", 18);
  std::vector<std::string> rasters = {bmp(8, 1, runs),
                                      bmp(4, 2, runs),
                                      bmp(16, 3, noise.substr(0, 36)),
                                      tiff(false, 8, noise.substr(0, 48)),
                                      tiff(true, 8, noise),
                                      tiff(false, 12, noise.substr(0, 72)),
                                      "P1 3 1 01 1\n",
                                      "P2 2 1 255 7 200\n",
                                      "P3\n# a\n1 1 9 1 2 3\n",
                                      "P4 9 1 ab",
                                      "P5 2 1 65535 abcd",
                                      "P6 1 2 255 abcdef"};
  for (const std::uint32_t bits : {1, 4, 8, 16, 24, 32})
    rasters.push_back(bmp(bits, 0, noise.substr(0, 60)));
  write("raster", rasters);
  write("exif",
        {pngs[0], rasters[0], rasters[3], with_orientation(jpeg(1), 6),
         jpeg(2, 8, 8, {.progressive = true}), "P6 1 1 255 abc", "RIFF....WEBPVP8X.........."});
  write("jpeg", {jpeg(1, 17, 9), jpeg(2, 40, 24, {50, 2, 1, false, 2}),
                 jpeg(3, 24, 24, {100, 1, 1}), jpeg(4, 96, 64, {100, 1, 1}),
                 jpeg(5, 40, 24, {50, 2, 2, true}), jpeg(6, 40, 24, {50, 1, 1, true, 4})});
}
