#include "decode/exact_decoder.h"

#include "decode/block_groups.h"
#include "feedbench/pixels/vectorised.h"

namespace feedbench::baseline {
namespace {

using pixels::Image;
using pixels::Region;

// Each output is 3/4 of the nearer sample and 1/4 of the farther one, along each halved axis. The
// rounding alternates, so that it does not brighten the image.
void add_rows(const std::uint8_t* __restrict nearer, const std::uint8_t* __restrict farther,
              std::uint16_t* __restrict sums, int count) {
  for (int x = 0; x < count; ++x) sums[x] = static_cast<std::uint16_t>(3 * nearer[x] + farther[x]);
}

void stretch_row(const std::uint16_t* __restrict sums, std::uint16_t left_bias,
                 std::uint16_t right_bias, std::uint8_t* __restrict out, int count) {
  for (int x = 0; x < count; ++x) {
    const int own = 3 * sums[x];
    out[2 * x] =
        static_cast<std::uint8_t>(static_cast<std::uint16_t>(own + sums[x - 1] + left_bias) >> 4);
    out[2 * x + 1] =
        static_cast<std::uint8_t>(static_cast<std::uint16_t>(own + sums[x + 1] + right_bias) >> 4);
  }
}

void round_row(const std::uint16_t* __restrict sums, int bias, std::uint8_t* __restrict out,
               int count) {
  for (int x = 0; x < count; ++x) out[x] = static_cast<std::uint8_t>((sums[x] + bias) >> 2);
}

// `region` counts in full-size pixels from the first of `samples`, whose edges are repeated.
Image upsampled(const Image& samples, bool is_half_wide, bool is_half_high, const Region& region) {
  if (!is_half_wide && !is_half_high) return samples.part(region);
  const int count = samples.width();
  Image full({is_half_wide ? 2 * count : count, region.height}, 1);
  std::vector<std::uint16_t> memory(pixels::padded(count) + 2);
  std::uint16_t* const sums = memory.data() + 1;
  for (int row = 0; row < region.height; ++row) {
    const int y = region.top + row;
    const int nearer = is_half_high ? y / 2 : y;
    const int farther =
        is_half_high ? std::clamp(nearer + (y % 2 == 0 ? -1 : 1), 0, samples.height() - 1) : y;
    pixels::vectorised<add_rows>(samples.row(0, nearer), samples.row(0, farther), sums,
                                 pixels::padded(count));
    std::uint8_t* const out = full.row_to_fill(0, row);
    if (is_half_wide) {
      sums[-1] = sums[0];
      sums[count] = sums[count - 1];
      pixels::vectorised<stretch_row>(sums, static_cast<std::uint16_t>(is_half_high ? 8 : 4),
                                      static_cast<std::uint16_t>(is_half_high ? 7 : 8), out,
                                      pixels::padded(count));
    } else {
      pixels::vectorised<round_row>(sums, 1 + y % 2, out, pixels::padded(count));
    }
  }
  return full.part({region.left, 0, region.width, region.height});
}

// The MCUs along one axis that a stretch needs, with the neighbours that upsampling reads.
struct McuRange {
  McuRange(int first, int length, std::size_t mcu_size, std::size_t mcus) {
    const int context = mcu_size > 8 ? 1 : 0;
    begin = std::max(first - context, 0) / mcu_size;
    end = std::min(divide_up(first + length + context, mcu_size), mcus);
  }

  std::size_t count() const { return end - begin; }

  std::size_t begin;
  std::size_t end;
};

}  // namespace

bool ExactDecoder::suits(const Frame& frame) {
  // libjpeg repeats the samples of chroma that is only one or two wide.
  return frame.mcu_width <= 16 && frame.mcu_height <= 16 &&
         (frame.mcu_width == 8 || frame.width > 4) && reader_.start(frame, frame.mcus());
}

bool ExactDecoder::transform_run(const Frame& frame, std::span<std::int16_t* const> mcus,
                                 std::size_t row, std::size_t column,
                                 std::span<Image> planes) const {
  bool is_sane = true;
  for_each_group(
      frame, mcus, [&](const BlockGroup& group, std::size_t c, std::size_t x, std::size_t y) {
        const Frame::Component& component = frame.components[c];
        std::uint8_t* const out =
            planes[c].row_to_fill(0, static_cast<int>(8 * (row * component.blocks_down + y))) +
            8 * (column * component.blocks_across + x);
        is_sane &= exact_inverse_dct(group, quantisers_[c], out, planes[c].stride(0));
      });
  return is_sane;
}

std::optional<Image> ExactDecoder::decode(const Frame& frame, const Region& region) {
  const McuRange x(region.left, region.width, frame.mcu_width, frame.mcus_across);
  const McuRange y(region.top, region.height, frame.mcu_height, frame.mcus_down);
  if (!reader_.start(frame, y.end * frame.mcus_across)) return std::nullopt;
  const std::size_t count = frame.components.size();
  std::array<Image, 3> planes;
  for (std::size_t c = 0; c < count; ++c) {
    const Frame::Component& component = frame.components[c];
    const std::size_t groups = divide_up(x.count() * component.blocks_across, kGroupBlocks);
    planes[c] = Image({static_cast<int>(8 * kGroupBlocks * groups),
                       static_cast<int>(8 * component.blocks_down * y.count())},
                      1);
    quantisers_[c] = pair_quantisers(component.quantisers->quantval);
  }

  for (std::size_t row = 0; row < y.end; ++row) {
    for (std::size_t column = 0, taken = 0; column < frame.mcus_across; column += taken) {
      const std::size_t stop = column < x.begin ? x.begin
                               : column < x.end ? x.end
                                                : frame.mcus_across;
      taken = std::min(kGroupBlocks, stop - column);
      const auto mcus = reader_.take(taken);
      const bool is_wanted = row >= y.begin && column >= x.begin && column < x.end;
      if (mcus.empty() ||
          (is_wanted && !transform_run(frame, mcus, row - y.begin, column - x.begin, planes)))
        return std::nullopt;
    }
  }

  const std::size_t left = x.begin * frame.mcu_width;
  const std::size_t top = y.begin * frame.mcu_height;
  const Region wanted{region.left - static_cast<int>(left), region.top - static_cast<int>(top),
                      region.width, region.height};
  for (std::size_t c = 0; c < count; ++c) {
    const std::size_t step_x = frame.mcu_width / 8 / frame.components[c].blocks_across;
    const std::size_t step_y = frame.mcu_height / 8 / frame.components[c].blocks_down;
    const std::size_t width = std::min(x.end * frame.mcu_width, frame.width) - left;
    const std::size_t height = std::min(y.end * frame.mcu_height, frame.height) - top;
    const Image samples = planes[c].part({0, 0, static_cast<int>(divide_up(width, step_x)),
                                          static_cast<int>(divide_up(height, step_y))});
    planes[c] = upsampled(samples, step_x == 2, step_y == 2, wanted);
  }
  return count == 1 ? planes[0] : Image::merged(planes[0], planes[1], planes[2]);
}

}  // namespace feedbench::baseline
