// Micro-benchmarks of the decoding kernels, each beside what it replaces.
//
//   kernel_bench [CAMERA.jpg [PHOTO.jpg]] [--benchmark_...]      (synthetic images by default)

#include <benchmark/benchmark.h>

#include <iostream>

#include "decode/jpeg_decoder.h"
#include "decode/resampler.h"
#include "feedbench/core/file.h"
#include "feedbench/prepare/synthetic.h"
#include "readers/formats/tfrecord/framing.h"

namespace feedbench {
namespace {

std::string camera;
std::string photo;

struct Header {
  explicit Header(const std::string& image) {
    info.err = errors.manager();
    errors.guard([&] {
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, as_bytes(image).data(), image.size());
      jpeg_read_header(&info, TRUE);
    });
  }
  ~Header() { jpeg_destroy_decompress(&info); }

  JpegErrors errors;
  jpeg_decompress_struct info{};
};

void decode_with_libjpeg(const std::string& image, unsigned divisor, Buffer& rgb) {
  Header header(image);
  jpeg_decompress_struct& info = header.info;
  info.scale_num = 1;
  info.scale_denom = divisor;
  info.out_color_space = JCS_RGB;
  header.errors.guard([&] {
    jpeg_start_decompress(&info);
    rgb.resize(std::size_t{3} * info.output_width * info.output_height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = rgb.data() + std::size_t{3} * info.output_width * info.output_scanline;
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
}

void libjpeg(benchmark::State& state, const std::string* image) {
  Buffer rgb;
  while (state.KeepRunning())
    decode_with_libjpeg(*image, static_cast<unsigned>(state.range(0)), rgb);
  state.SetBytesProcessed(state.iterations() * std::ssize(*image));
}

template <class Decode>
void own_decoder(benchmark::State& state, const std::string& image, Decode decode) {
  baseline::Frame frame;
  Planes planes;
  while (state.KeepRunning()) {
    const Header header(image);
    if (!frame.load(header.info) || !decode(frame, planes))
      return state.SkipWithError("not a flawless baseline JPEG");
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(image));
}

void dc_only(benchmark::State& state) {
  const auto decoder = std::make_unique<baseline::DcDecoder>(static_cast<int>(state.range(0)));
  own_decoder(state, camera, [&](const baseline::Frame& frame, Planes& planes) {
    return decoder->decode(frame, planes);
  });
}

void scaled(benchmark::State& state) {
  const auto decoder = std::make_unique<baseline::ScaledDecoder>();
  own_decoder(state, photo, [&](const baseline::Frame& frame, Planes& planes) {
    return decoder->decode(frame, static_cast<unsigned>(state.range(0)), {0, 1e6}, {0, 1e6},
                           planes);
  });
}

// To 256 x 256 float32, from three full planes or from 4:2:0.
void resize(benchmark::State& state, Resampler::Kernel kernel, Colour colour, int width,
            int height) {
  const Transform transform;
  std::vector<std::uint8_t> pixels(std::size_t{3} * width * height + Buffer::kSlack, 99);
  Planes planes = rgb_planes(pixels.data(), width, height);
  planes.colour = colour;
  const int across = (width + 1) / 2, down = (height + 1) / 2;
  for (std::size_t c = 1; c < 3 && colour == Colour::ycbcr; ++c)
    planes.plane[c] = {
        planes.plane[c].pixels, static_cast<std::size_t>(across), across, down, 0.5, 0.5};
  Resampler resampler(transform, kernel);
  Buffer batch(64 * transform.image_bytes());
  for (std::size_t i = 0; state.KeepRunning(); ++i) {
    resampler.write(planes, place_image(width, height, 1, transform, 0),
                    batch.data() + i % 64 * transform.image_bytes());
  }
}

void crc32c(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(tfrecord::masked_crc(as_bytes(photo)));
  state.SetBytesProcessed(state.iterations() * std::ssize(photo));
}

void register_all() {
  const auto add = [](const char* name, auto... how) {
    return benchmark::RegisterBenchmark(name, how...)->Unit(benchmark::kMicrosecond);
  };
  add("camera/libjpeg", libjpeg, &camera)->ArgName("divisor")->Arg(8);
  add("camera/dc_only", dc_only)->ArgName("streams")->DenseRange(1, baseline::Scan::kMaxStreams);
  add("photo/libjpeg", libjpeg, &photo)->ArgName("divisor")->Arg(1)->Arg(2)->Arg(4);
  add("photo/own", scaled)->ArgName("divisor")->Arg(1)->Arg(2)->Arg(4);
  add("resize/scalar", resize, resample_scalar, Colour::rgb, 500, 375);
  add("resize/rgb", resize, resample, Colour::rgb, 500, 375);
  add("resize/ycbcr420", resize, resample, Colour::ycbcr, 500, 375);
  add("resize/pre-resized", resize, resample, Colour::ycbcr, 256, 256);
  add("crc32c", crc32c);
}

std::string image_from(const char* path, SyntheticKind kind) {
  if (path == nullptr) return make_synthetic_jpeg(kind, 1);
  std::optional<std::string> image = read_text(path);
  if (!image) throw_errno(path, "read");
  return *image;
}

}  // namespace
}  // namespace feedbench

int main(int argc, char** argv) try {
  using namespace feedbench;
  benchmark::Initialize(&argc, argv);
  camera = image_from(argc > 1 ? argv[1] : nullptr, SyntheticKind::camera);
  photo = image_from(argc > 2 ? argv[2] : nullptr, SyntheticKind::imagenet);
  register_all();
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
