#include <numeric>

#include "pixels/kernels.h"
#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

constexpr Table kUnchanged = [] {
  Table table{};
  std::iota(table.begin(), table.end(), 0);
  return table;
}();

void find_range(In row, int width, Out lowest, Out highest) {
  std::uint8_t low = *lowest;
  std::uint8_t high = *highest;
  for (int x = 0; x < width; ++x) {
    low = row[x] < low ? row[x] : low;
    high = row[x] > high ? row[x] : high;
  }
  *lowest = low;
  *highest = high;
}

void add_row(In row, int width, std::uint64_t* __restrict total) {
  std::uint64_t sum = 0;
  for (int x = 0; x < width; ++x) sum += row[x];
  *total += sum;
}

Table stretching(const Image& image, int channel) {
  std::uint8_t lowest = 255;
  std::uint8_t highest = 0;
  for (int y = 0; y < image.height(); ++y)
    vectorised<find_range>(image.row(channel, y), image.width(), &lowest, &highest);
  if (highest <= lowest) return kUnchanged;
  const double gain = 255.0 / (highest - lowest);
  Table table{};
  for (int v = 0; v < 256; ++v) table[v] = to_byte(v * gain - lowest * gain);
  return table;
}

Table equalizing(const Image& image, int channel) {
  const Histogram counts = histogram(image, channel);
  const std::uint64_t brightest =
      *std::find_if(counts.rbegin(), counts.rend(), [](std::uint64_t count) { return count > 0; });
  const std::uint64_t step = (std::reduce(counts.begin(), counts.end()) - brightest) / 255;
  if (step == 0) return kUnchanged;
  Table table{};
  std::uint64_t below = step / 2;
  for (int v = 0; v < 256; below += counts[v++]) table[v] = to_byte(below / step);
  return table;
}

Image look_up_each(const Image& image, Table (*table_for)(const Image&, int)) {
  std::vector<Table> tables;
  for (int c = 0; c < image.channels(); ++c) tables.push_back(table_for(image, c));
  return look_up(image, tables);
}

}  // namespace

Histogram histogram(const Image& image, int channel) {
  // Neighbours are often equal, and would wait for each other on one counter.
  std::array<Histogram, 4> parts{};
  const int width = image.width();
  for (int y = 0; y < image.height(); ++y) {
    In row = image.row(channel, y);
    int x = 0;
    for (; x + 4 <= width; x += 4) {
      for (int k = 0; k < 4; ++k) ++parts[k][row[x + k]];
    }
    for (; x < width; ++x) ++parts[0][row[x]];
  }
  for (int v = 0; v < 256; ++v) parts[0][v] += parts[1][v] + parts[2][v] + parts[3][v];
  return parts[0];
}

Image look_up(const Image& image, std::span<const Table> tables) {
  require(std::ssize(tables) == image.channels(), "each channel needs a table");
  Image out(image.size(), image.channels());
  for (int c = 0; c < image.channels(); ++c) {
    alignas(16) const Table table = tables[c];
    look_up_bytes(image.channel(c), table.data(), out.channel(c));
  }
  return out;
}

Image autocontrast(const Image& image) { return look_up_each(image, stretching); }
Image equalize(const Image& image) { return look_up_each(image, equalizing); }

Image mean_grey(const Image& image) {
  const Image levels = grey(image);
  std::uint64_t sum = 0;
  for (int y = 0; y < image.height(); ++y)
    vectorised<add_row>(levels.row(0, y), image.width(), &sum);
  const double count = static_cast<double>(image.width()) * image.height();
  const Image plane = flat(image.size(), 1, {to_byte(static_cast<double>(sum) / count + 0.5)});
  return image.channels() == 1 ? plane : Image::merged(plane, plane, plane);
}

}  // namespace feedbench::pixels
