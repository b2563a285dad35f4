#include <tiffio.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "decode/raster/formats.h"
#include "decode/tiff.h"
#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"

#if FEEDBENCH_STATIC
// Takes the place of libtiff's JBIG codec, so that its library, which is under the GPL, is not
// linked.
extern "C" int TIFFInitJBIG(TIFF* /*tiff*/, int /*scheme*/) { return 0; }
#endif

namespace feedbench {
namespace {

// A tile may be larger than its image, but not by any amount.
constexpr std::uint64_t kMostSpareTileBytes = 64 << 20;

class TiffFile {
 public:
  TiffFile(Bytes image, std::uint64_t most_bytes) : image_(image) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    const auto be_silent = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), be_silent, nullptr);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), be_silent, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(most_bytes));
    tiff_.reset(TIFFClientOpenExt(
        "", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t { return of(file).image_.size(); }, map,
        [](thandle_t, void*, toff_t) {}, options.get()));
    require(tiff_ != nullptr);
  }

  TIFF* get() const { return tiff_.get(); }

  template <class Value>
  Value tag(std::uint32_t number, Value absent) const {
    TIFFGetField(get(), number, &absent);
    return absent;
  }

  void require(bool holds) const {
    if (holds) return;
    const std::string unusual = tiff::unusual_kind(image_, true);
    throw Error(unusual.empty() ? kDamagedImage : unusual);
  }

 private:
  static TiffFile& of(thandle_t file) { return *static_cast<TiffFile*>(file); }

  static tmsize_t read(thandle_t handle, void* out, tmsize_t wanted) {
    TiffFile& file = of(handle);
    const Bytes rest = file.image_.subspan(std::min<std::uint64_t>(file.at_, file.image_.size()));
    const tmsize_t size = std::min(wanted, std::ssize(rest));
    std::copy_n(rest.begin(), size, static_cast<std::uint8_t*>(out));
    file.at_ += size;
    return size;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    TiffFile& file = of(handle);
    return file.at_ = offset + (from == SEEK_CUR   ? file.at_
                                : from == SEEK_END ? file.image_.size()
                                                   : 0);
  }

  static int map(thandle_t file, void** base, toff_t* size) {
    *base = const_cast<std::uint8_t*>(of(file).image_.data());
    *size = of(file).image_.size();
    return 1;
  }

  Bytes image_;
  std::uint64_t at_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

// libtiff's own conversion, for palettes, few bits, YCbCr, CMYK and Lab.
void convert_tiff(const TiffFile& file, const ImageHeader& header, Raster& raster) {
  const std::size_t row_bytes = std::size_t{4} * header.width;
  Buffer& pixels = raster.scratch[1];
  pixels.resize(0);
  pixels.resize(row_bytes * header.height);
  // In the file's own orientation, so that nothing is turned yet.
  file.require(TIFFReadRGBAImageOriented(file.get(), header.width, header.height,
                                         reinterpret_cast<std::uint32_t*>(pixels.data()),
                                         file.tag<std::uint16_t>(TIFFTAG_ORIENTATION, 1), 1) != 0);
  raster.start(header.width, header.height, Colour::rgb);
  for (int y = 0; y < header.height; ++y)
    raster.put(pixels.bytes().subspan(y * row_bytes, row_bytes), 4, 0, y);
}

void divide_by_alpha(std::span<std::uint8_t> pixels, std::size_t bands) {
  for (std::size_t at = 0; at < pixels.size(); at += bands) {
    const int alpha = pixels[at + bands - 1];
    for (std::size_t c = at; c + 1 < at + bands; ++c)
      pixels[c] = static_cast<std::uint8_t>(
          alpha == 0 ? 0 : std::min((pixels[c] * 255 + alpha / 2) / alpha, 255));
  }
}

// Grey or RGB samples of 8 to 16 bits, as they are stored. A strip is a tile as wide as the image.
class TiffSamples {
 public:
  TiffSamples(const TiffFile& file, const ImageHeader& header, Raster& raster)
      : file_(file), raster_(raster), width_(header.width), height_(header.height) {}

  bool are_plain() const {
    return bits_ >= 8 && bits_ <= 16 && bands_ <= 4 &&
           (photometric_ == PHOTOMETRIC_RGB ? bands_ >= 3 : photometric_ <= PHOTOMETRIC_MINISBLACK);
  }

  void read(std::uint64_t most_bytes, bool is_premultiplied) {
    TIFF* const tiff = file_.get();
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const std::uint32_t across = file_.tag(TIFFTAG_TILEWIDTH, width_);
    const std::uint32_t down =
        std::min(file_.tag(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, height_), height_);
    const std::size_t row_bytes = divide_up(across * bits_ * bands_ / planes_, 8);
    file_.require(across > 0 && down > 0 && row_bytes <= most_bytes / down / planes_);
    const std::size_t plane_bytes = row_bytes * down;
    Buffer& tile = raster_.scratch[1];
    tile.resize(0);
    tile.resize(plane_bytes * planes_);
    raster_.start(static_cast<int>(width_), static_cast<int>(height_),
                  photometric_ == PHOTOMETRIC_RGB ? Colour::rgb : Colour::grey);
    for (std::uint32_t top = 0; top < height_; top += down) {
      const std::size_t rows = std::min(down, height_ - top);
      const auto size = static_cast<tmsize_t>(rows * row_bytes);
      for (std::uint32_t left = 0; left < width_; left += across) {
        for (std::uint16_t plane = 0; plane < planes_; ++plane) {
          std::uint8_t* const out = tile.data() + plane * plane_bytes;
          file_.require(size ==
                        (is_tiled ? TIFFReadEncodedTile(
                                        tiff, TIFFComputeTile(tiff, left, top, 0, plane), out, size)
                                  : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                         out, size)));
        }
        for (std::size_t y = 0; y < rows; ++y) {
          const auto row =
              pixels_of(tile.data() + y * row_bytes, plane_bytes, std::min(across, width_ - left));
          if (is_premultiplied) divide_by_alpha(row, bands_);
          if (photometric_ == PHOTOMETRIC_MINISWHITE)
            std::transform(row.begin(), row.end(), row.begin(), std::bit_not<std::uint8_t>());
          raster_.put(row, bands_, left, top + y);
        }
      }
    }
  }

 private:
  // GDAL and tifffile mark three or four bands as grey unless they are told otherwise.
  std::uint16_t photometric() const {
    const auto marked = file_.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    return marked == PHOTOMETRIC_MINISBLACK && bands_ >= 3 ? PHOTOMETRIC_RGB : marked;
  }

  // Interleaved, and of 8 bits.
  std::span<std::uint8_t> pixels_of(std::uint8_t* row, std::size_t plane_bytes, std::size_t count) {
    const std::size_t samples = count * bands_;
    if (planes_ == 1 && bits_ == 8) return {row, samples};
    wide_.resize(samples);
    for (std::size_t plane = 0; plane < planes_; ++plane, row += plane_bytes) {
      for (std::size_t i = 0; i < samples / planes_; ++i) {
        wide_[i * planes_ + plane] =
            bits_ == 16 ? reinterpret_cast<const std::uint16_t*>(row)[i]
                        : static_cast<std::uint16_t>(packed_number(row, i, bits_)
                                                     << (bits_ > 8 ? 16 - bits_ : 0));
      }
    }
    if (bits_ > 8) return raster_.narrow(wide_, bands_);
    bytes_.assign(wide_.begin(), wide_.end());
    return bytes_;
  }

  const TiffFile& file_;
  Raster& raster_;
  std::uint32_t width_;
  std::uint32_t height_;
  std::size_t bits_ = file_.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  std::size_t bands_ = file_.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  std::uint16_t planes_ = file_.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE
                              ? static_cast<std::uint16_t>(bands_)
                              : 1;
  std::uint16_t photometric_ = photometric();
  std::vector<std::uint16_t> wide_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace

void decode_tiff(Bytes image, const ImageHeader& header, Raster& raster) {
  const std::uint64_t most_bytes =
      std::uint64_t{8} * header.width * header.height + image.size() + kMostSpareTileBytes;
  const TiffFile file(image, most_bytes);
  file.require(file.tag(TIFFTAG_IMAGEWIDTH, 0U) == static_cast<unsigned>(header.width) &&
               file.tag(TIFFTAG_IMAGELENGTH, 0U) == static_cast<unsigned>(header.height));
  TiffSamples samples(file, header, raster);
  if (!samples.are_plain()) return convert_tiff(file, header, raster);
  samples.read(most_bytes, tiff::is_premultiplied(image));
}

}  // namespace feedbench
