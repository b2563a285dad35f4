#include "python/speedup_binding.h"

#include <nanobind/ndarray.h>
#include <sys/mman.h>
#include <unistd.h>

#include "feedbench/decode/jpeg_file.h"
#include "feedbench/io/read_ahead.h"
#include "python/memory_binding.h"

namespace feedbench {
namespace {

using pixels::Image;
using Pair = std::pair<int, int>;
using Corners = std::array<int, 4>;
using Floats = py::ndarray<const float, py::c_contig, py::device::cpu>;

pixels::Size size_of(Pair size) { return {size.first, size.second}; }
Pair pair_of(pixels::Size size) { return {size.width, size.height}; }
pixels::Region region_of(Corners box) { return {box[0], box[1], box[2] - box[0], box[3] - box[1]}; }

// Our Interpolation has Pillow's numbers.
Interpolation filter_of(unsigned number) {
  if (number >= NamesOf<Interpolation>::kNames.size()) throw UsageError("there is no such filter");
  return static_cast<Interpolation>(number);
}

std::size_t values_in(const Image& image) {
  return static_cast<std::size_t>(image.width()) * image.height() * image.channels();
}

py::bytes interleaved_bytes(const Image& image) {
  py::bytes bytes(static_cast<const char*>(nullptr), values_in(image));
  pixels::store_interleaved(image, reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr())));
  return bytes;
}

// As floats if there is a table, and else as bytes.
void store(const Image& image, const std::optional<Floats>& table, py::handle memory,
           bool is_planar, bool is_for_later) {
  const Writable out(memory);
  if (out.size() != values_in(image) * (table ? 4 : 1) ||
      (table && std::cmp_not_equal(table->size(), 256 * image.channels())))
    throw UsageError("the memory or the table does not fit the image");
  pixels::FloatTable floats;
  for (int c = 0; table && c < image.channels(); ++c)
    std::copy_n(table->data() + 256 * c, 256, floats[c].begin());
  const py::gil_scoped_release released;
  auto* const bytes = static_cast<std::uint8_t*>(out.data());
  if (!table)
    return is_planar ? pixels::store_planar(image, bytes) : pixels::store_interleaved(image, bytes);
  auto* const values = static_cast<float*>(out.data());
  return is_planar ? pixels::store_planar(image, floats, values, is_for_later)
                   : pixels::store_interleaved(image, floats, values);
}

Image look_up(const Image& image, const py::bytes& given) {
  const std::string_view values = text_in(given);
  if (std::ssize(values) != 256 * image.channels()) throw UsageError("the table does not fit");
  std::vector<pixels::Table> tables(image.channels());
  for (std::size_t c = 0; c < tables.size(); ++c)
    std::copy_n(&values[256 * c], 256, tables[c].begin());
  return pixels::look_up(image, tables);
}

std::vector<std::uint64_t> histogram(const Image& image) {
  std::vector<std::uint64_t> counts;
  for (int c = 0; c < image.channels(); ++c)
    std::ranges::copy(pixels::histogram(image, c), std::back_inserter(counts));
  return counts;
}

std::pair<Image, py::object> convolve(const Image& image, const Floats& kernel, bool wants_sums) {
  if (kernel.ndim() != 2) throw UsageError("the kernel needs two axes");
  const pixels::Weights weights{
      {static_cast<int>(kernel.shape(1)), static_cast<int>(kernel.shape(0))},
      {kernel.data(), kernel.data() + kernel.size()}};
  const py::object sums =
      py::module_::import_("numpy").attr("empty")(wants_sums ? values_in(image) : 0, "f4");
  float* const out = wants_sums ? static_cast<float*>(Writable(sums).data()) : nullptr;
  Image blurred;
  {
    const py::gil_scoped_release released;
    blurred = pixels::convolve(image, weights, out);
  }
  return {blurred, sums};
}

void define_pixels(py::module_& module) {
  using Box = std::array<float, 4>;
  py::class_<Image>(module, "Pixels", py::is_final())
      .def("__init__",
           [](Image* self, const py::bytes& bytes, Pair size) {
             new (self) Image(pixels::from_interleaved(as_bytes(text_in(bytes)), size_of(size)));
           })
      .def_static("merged", &Image::merged)
      .def_prop_ro("size", [](const Image& image) { return pair_of(image.size()); })
      .def_prop_ro("channels", &Image::channels)
      .def("tobytes", interleaved_bytes)
      .def("store", store, py::arg().none(), py::arg(), py::arg(), py::arg())
      .def("channel", &Image::channel)
      .def("black",
           [](const Image& image) { return pixels::flat(image.size(), image.channels(), {}); })
      // A copy, so that a small part does not keep a large image alive.
      .def("crop", [](const Image& image,
                      Corners box) { return pixels::copy_of(image.part(region_of(box))); })
      .def("upside_down", &Image::upside_down)
      .def("mirror", pixels::mirror, WithoutGil())
      .def("transpose", pixels::transpose, WithoutGil())
      .def(
          "resize",
          [](const Image& image, Pair size, unsigned filter, Box box) {
            return pixels::resize(image, size_of(size), filter_of(filter),
                                  pixels::Box{box[0], box[1], box[2], box[3]});
          },
          WithoutGil())
      .def(
          "affine",
          [](const Image& image, Pair size, const pixels::Matrix& matrix, unsigned filter,
             pixels::Colour fill) {
            return pixels::affine(image, size_of(size), matrix, filter_of(filter), fill);
          },
          WithoutGil())
      .def("grey", pixels::grey, WithoutGil())
      .def("to_hsv", pixels::rgb_to_hsv, WithoutGil())
      .def("from_hsv", pixels::hsv_to_rgb, WithoutGil())
      .def("blend", pixels::blend, WithoutGil())
      .def("histogram", histogram, WithoutGil())
      .def("look_up", look_up)
      .def("autocontrast", pixels::autocontrast, WithoutGil())
      .def("equalize", pixels::equalize, WithoutGil())
      .def("mean_grey", pixels::mean_grey, WithoutGil())
      .def("filter_3x3", pixels::filter_3x3, WithoutGil())
      .def("box_blur", pixels::box_blur, WithoutGil())
      .def("convolve", convolve);

  py::class_<JpegFile>(module, "JpegFile")
      .def_static(
          "open",
          [](const py::bytes& given) {
            const Bytes bytes = as_bytes(text_in(given));
            const py::gil_scoped_release released;
            return JpegFile::open(bytes);
          },
          py::keep_alive<0, 1>())
      .def_prop_ro("size", [](const JpegFile& file) { return pair_of(file.size()); })
      .def_prop_ro("channels", &JpegFile::channels)
      .def(
          "decode", [](const JpegFile& file, Corners box) { return file.decode(region_of(box)); },
          WithoutGil())
      .def(
          "decode_reduced",
          [](const JpegFile& file, Corners box, Pair size, unsigned filter) {
            return file.decode_reduced(region_of(box), size_of(size), filter_of(filter));
          },
          WithoutGil());
}

std::shared_ptr<ReadAhead> start_reading_ahead(int depth, std::uint64_t most_bytes) {
  const EngineChoice choice = choose_engine("auto", depth);
  return kept_after_fork(new ReadAhead([choice](int /*depth*/) { return make_engine(choice); },
                                       choice.depth, most_bytes));
}

// A file in memory with the same bytes, at its start; -1 if they were not read ahead.
int open_copy(ReadAhead& ahead, const std::string& path) {
  std::optional<std::shared_ptr<Buffer>> bytes;
  while (!(bytes = ahead.take(path, std::chrono::milliseconds(100)))) raise_pending_signal();
  if (!*bytes) return -1;
  const int copy = memfd_create("feedbench-file", MFD_CLOEXEC);
  if (std::cmp_equal(pwrite(copy, (*bytes)->data(), (*bytes)->size(), 0), (*bytes)->size()))
    return copy;
  close(copy);
  return -1;
}

}  // namespace

void define_speedup(py::module_& module) {
  define_pixels(module);

  py::class_<ReadAhead>(module, "ReadAhead")
      .def(py::new_(&start_reading_ahead))
      .def("want", &ReadAhead::want)
      .def("open", open_copy, WithoutGil())
      .def("forget", &ReadAhead::forget)
      .def("bytes_read", &ReadAhead::bytes_read);
}

}  // namespace feedbench
