#include "feedbench/decode/jpeg_encoder.h"

#include <array>
#include <memory>

#include "decode/libjpeg.h"

namespace feedbench {
namespace {

struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr info) { static_cast<Destination*>(info->dest)->rewind(); };
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      static_cast<Destination*>(info->dest)->keep(0);
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) {
      static_cast<Destination*>(info->dest)->keep(info->dest->free_in_buffer);
    };
  }

  void rewind() {
    next_output_byte = block.data();
    free_in_buffer = block.size();
  }

  void keep(std::size_t unused) {
    encoded += as_text(Bytes(block).first(block.size() - unused));
    rewind();
  }

  std::array<std::uint8_t, 16384> block{};
  std::string encoded;
};

}  // namespace

std::string encode_jpeg(Bytes rgb, int width, int height, const JpegOptions& options) {
  const std::size_t stride = std::size_t{3} * static_cast<std::size_t>(width);
  if (width < 1 || height < 1 || rgb.size() < stride * static_cast<std::size_t>(height)) {
    throw Error("encode_jpeg: the pixels do not fill the given size");
  }
  JpegErrors errors;
  Destination destination;
  jpeg_compress_struct info{};
  info.err = errors.manager();
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> cleanup(
      &info, jpeg_destroy_compress);
  errors.guard([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_width = static_cast<JDIMENSION>(width);
    info.image_height = static_cast<JDIMENSION>(height);
    info.input_components = 3;
    info.in_color_space = JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, options.quality, TRUE);
    info.comp_info[0].h_samp_factor = options.chroma_step_x;
    info.comp_info[0].v_samp_factor = options.chroma_step_y;
    if (options.grey) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
    info.restart_interval = static_cast<unsigned>(options.restart_interval);
    if (options.progressive) jpeg_simple_progression(&info);
    jpeg_start_compress(&info, TRUE);
    while (info.next_scanline < info.image_height) {
      auto* row = const_cast<JSAMPROW>(&rgb[info.next_scanline * stride]);
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  return std::move(destination.encoded);
}

}  // namespace feedbench
