// The thin layer under the feedbench Python package, which holds the interface that users see.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <thread>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/host/machine.h"
#include "feedbench/prepare/recode.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/readers/image_file_reader.h"
#include "feedbench/report/report.h"
#include "feedbench/result/json.h"
#include "feedbench/suite/measurement.h"
#include "feedbench/suite/suite.h"

namespace py = pybind11;

namespace feedbench {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

LoaderOptions options_from(const py::dict& given) {
  LoaderOptions options;
  const auto take = [&](const char* key, auto& field) {
    field = given[key].cast<std::decay_t<decltype(field)>>();
  };
  Transform& transform = options.transform;
  take("batch_size", options.batch_size), take("drop_last", options.drop_last),
      take("threads", options.threads);
  take("engine", options.engine), take("depth", options.depth), take("decoder", options.decoder),
      take("prefetch", options.prefetch);
  take("shuffle_buffer", options.shuffle_buffer), take("skip_bad", options.skip_bad_samples),
      take("max_pixels", options.limits.max_pixels), take("max_scans", options.limits.max_scans);
  take("max_record_bytes", options.limits.max_record_bytes),
      take("max_inflate_bytes", options.limits.max_inflate_bytes);
  take("width", transform.width), take("height", transform.height), take("mean", transform.mean),
      take("std", transform.deviation), take("upright", transform.upright),
      take("bits", transform.bits);
  transform.fit = parse_fit(given["fit"].cast<std::string>());
  transform.type = parse_data_type(given["dtype"].cast<std::string>());
  transform.layout = parse_layout(given["layout"].cast<std::string>());
  return options;
}

class NativeLoader {
 public:
  NativeLoader(const std::vector<std::string>& paths, const py::dict& given) {
    LoaderOptions options = options_from(given);
    const auto text = [&](const char* key) { return given[key].cast<std::string>(); };
    const ShardOptions shards{.image_key = text("image_key"),
                              .label_key = text("label_key"),
                              .limits = options.limits,
                              .split = text("split"),
                              .images = text("images"),
                              .indexes = text("indexes"),
                              .frame_step = given["frame_step"].cast<int>(),
                              .clip = given["clip"].cast<int>()};
    const bool suits_shuffle_buffer = given["suit_shuffle_buffer"].cast<bool>();
    options.on_problem = [this](const Problem& problem) {
      messages_.push_back((problem.skipped ? "skipped " : "") + describe(problem));
    };
    options.on_stall = [this](const std::string& path) {
      messages_.push_back("still waiting to read " + printable(path));
    };
    const py::gil_scoped_release released;
    data_ = open_dataset(paths, shards);
    messages_ = data_.notes;
    if (suits_shuffle_buffer) options.shuffle_buffer = data_.suited_shuffle_buffer;
    loader_ = std::make_unique<Loader>(data_.reader, std::move(options));
  }

  NativeLoader(const NativeLoader&) = delete;

  // On a thread of its own, since a read that hangs must not keep Ctrl-C from ending Python.
  ~NativeLoader() {
    if (stalled_) std::thread([doomed = std::move(loader_)] {}).detach();
  }

  std::uint64_t batches_per_epoch(int world_size) { return loader_->batches_per_epoch(world_size); }

  void start(bool shuffle, std::uint64_t seed, std::uint64_t epoch, int rank, int world_size,
             std::uint64_t position, std::uint64_t batches) {
    Plan plan = loader_->plan({shuffle, seed, epoch, rank, world_size, true});
    plan.resume_at = position;
    plan.resume_after_batches = batches;
    loader_->start(std::move(plan));
  }

  bool wait(double seconds) {
    stalled_ = !loader_->wait(from_seconds(seconds));
    return !stalled_;
  }

  // After `wait` has returned true: a batch, or None at the end.
  py::object next() {
    const std::optional<Batch> batch = loader_->next();
    if (!batch) return py::none();

    const Transform& transform = loader_->options().transform;
    const auto size = static_cast<py::ssize_t>(batch->size());
    const std::vector<py::ssize_t> shape =
        transform.layout == Layout::nchw
            ? std::vector<py::ssize_t>{size, 3, transform.height, transform.width}
            : std::vector<py::ssize_t>{size, transform.height, transform.width, 3};
    // The array owns the tensor, which returns to the pool only when its last view is gone.
    const py::capsule owner(new std::shared_ptr<Buffer>(batch->tensor),
                            [](void* held) { delete static_cast<std::shared_ptr<Buffer>*>(held); });
    const py::array images(transform.type == DataType::float32 ? py::dtype::of<float>()
                                                               : py::dtype::of<std::uint8_t>(),
                           shape, batch->bytes().data(), owner);
    return py::make_tuple(images, py::array_t<std::int64_t>(size, batch->labels.data()),
                          batch->position());
  }

  int threads() const { return loader_->options().threads; }

  std::pair<std::uint64_t, std::map<std::string, double>> stage_seconds() const {
    const Stats stats = loader_->stats();
    std::map<std::string, double> seconds;
    for (const Stage stage : {Stage::read, Stage::unpack, Stage::decode, Stage::resize})
      seconds[name_of(stage)] = stats[stage].total_seconds();
    seconds[name_of(Stage::read)] += stats[Stage::open].total_seconds();
    return {stats[Stage::decode].count, seconds};
  }

  std::vector<py::bytes> classes() const { return {data_.classes.begin(), data_.classes.end()}; }
  std::vector<std::string> take_messages() { return std::exchange(messages_, {}); }

 private:
  Dataset data_;
  std::vector<std::string> messages_;
  std::unique_ptr<Loader> loader_;
  bool stalled_ = false;
};

WaitProbe& begin_trial(Measurement& measurement, const std::string& name,
                       const std::vector<std::pair<std::string, std::string>>& steps,
                       const std::string& how, const std::string& builds_on, int workers,
                       const std::vector<std::string>& files, bool cold) {
  TrialOptions options{{name, {}, how, builds_on}, workers, files, cold};
  for (const auto& [kind, text] : steps) options.trial.steps.push_back({kind, text});
  return measurement.begin_trial(options);
}

// The place in `paths` and the new bytes of those that are converted in time. Bad ones are left
// out.
py::list recode_files(const std::vector<std::string>& paths, int shorter_side, double seconds) {
  std::vector<std::pair<std::uint32_t, std::string>> done;
  {
    const py::gil_scoped_release released;
    FileTable files;
    for (const std::string& path : paths) files.add("", path);
    Loader loader(
        std::make_shared<ImageFileReader>(std::move(files)),
        recoding_options({.depth = 0, .skip_bad_samples = true},
                         shorter_side > 0 ? Recoding::resize : Recoding::keep, shorter_side));
    const Instant start = Clock::now();
    loader.start(PlanOptions{.shuffle = false});
    while (done.empty() || seconds_since(start) < seconds) {
      std::optional<Batch> batch = loader.next();
      if (!batch) break;
      Sample& sample = batch->samples[0];
      done.emplace_back(sample.unit, shorter_side > 0 ? std::move(sample.decoded.attachment) : "");
    }
  }
  py::list list;
  for (const auto& [place, bytes] : done) list.append(py::make_tuple(place, py::bytes(bytes)));
  return list;
}

py::tuple decode_one(RgbDecoder& decoder, const py::bytes& image, std::uint64_t seed) {
  Record record;
  record.own(as_bytes(std::string_view(image)));
  std::string warning;
  {
    const py::gil_scoped_release released;
    warning = decoder.decode(record, seed).warning;
  }
  return py::make_tuple(decoder.width(), decoder.height(), py::bytes(as_text(decoder.pixels())),
                        warning);
}

}  // namespace
}  // namespace feedbench

PYBIND11_MODULE(_native, module) {
  using namespace feedbench;
  static const py::handle error =
      py::exception<Error>(module, "Error", PyExc_RuntimeError).release();
  static const py::handle usage =
      py::exception<UsageError>(module, "UsageError",
                                py::make_tuple(error, py::handle(PyExc_ValueError)))
          .release();
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (const Error& failure) {  // A message may hold a name that is not UTF-8.
          PyErr_SetString(
              (dynamic_cast<const UsageError*>(&failure) != nullptr ? usage : error).ptr(),
              printable(failure.what()).c_str());
        }
      });
  module.attr("version") = version();

  py::class_<NativeLoader>(module, "Loader")
      .def(py::init<const std::vector<std::string>&, const py::dict&>())
      .def("batches_per_epoch", &NativeLoader::batches_per_epoch, WithoutGil())
      .def("start", &NativeLoader::start, WithoutGil())
      .def("wait", &NativeLoader::wait, WithoutGil())
      .def("next", &NativeLoader::next)
      .def("threads", &NativeLoader::threads)
      .def("stage_seconds", &NativeLoader::stage_seconds)
      .def("classes", &NativeLoader::classes)
      .def("take_messages", &NativeLoader::take_messages);

  py::class_<RgbDecoder>(module, "RgbDecoder")
      .def(py::init([](int width, int height, const std::string& fit, bool upright,
                       std::uint64_t max_pixels, int shorter_side, int bits) {
        const Transform transform{.width = width,
                                  .height = height,
                                  .fit = parse_fit(fit),
                                  .upright = upright,
                                  .bits = bits};
        return std::make_unique<RgbDecoder>(transform, Limits{.max_pixels = max_pixels},
                                            shorter_side);
      }))
      .def("decode", decode_one);

  py::class_<Scratch>(module, "Scratch")
      .def(py::init([](const std::string& data_root) {
        return std::make_unique<Scratch>(find_place_beside({data_root}).value_or(cache_folder()));
      }))
      .def("path", [](const Scratch& scratch) { return py::bytes(scratch.path()); })
      .def("max_bytes", &Scratch::max_bytes);

  module.attr("WORTHWHILE_SPEEDUP") = threshold::kWorthwhileSpeedup;
  module.attr("FED") = threshold::kFed;
  module.attr("MEMORY_FOR_DATA") = threshold::kMemoryForData;
  module.attr("MOST_WORKERS") = threshold::kMostWorkers;
  module.def("recode_files", recode_files);
  module.def("shorter_side_for_crop", shorter_side_for_crop);
  module.def("usable_cpus", [] { return default_threads(); });
  module.def("available_memory_bytes", available_memory_bytes);

  py::class_<WaitProbe>(module, "WaitProbe")
      .def("begin_wait", &WaitProbe::begin_wait)
      .def("end_wait", &WaitProbe::end_wait)
      .def("count", &WaitProbe::count)
      .def("images", &WaitProbe::images)
      .def("images_per_s", &WaitProbe::images_per_s)
      .def("waiting_share", &WaitProbe::waiting_share);

  py::class_<Result>(module, "Result")
      .def("json",
           [](const Result& result, bool keep_names) {
             return to_json_text(keep_names ? result : redacted(result));
           })
      .def("text", [](const Result& result) { return terminal_report(result); });

  py::class_<Measurement>(module, "Measurement")
      .def(py::init([](const std::string& name, const std::vector<std::string>& data, bool cold,
                       bool probe, int workers, double step_ms, std::uint64_t samples) {
        const py::gil_scoped_release released;
        return std::make_unique<Measurement>(
            MeasurementOptions{name, data, cold, probe, workers, step_ms, samples});
      }))
      .def("begin_trial", begin_trial, py::return_value_policy::reference_internal, WithoutGil())
      .def("note", &Measurement::note)
      .def("begin_pass", &Measurement::begin_pass, py::return_value_policy::reference_internal,
           WithoutGil())
      .def("end_pass", &Measurement::end_pass)
      .def("result", &Measurement::result, WithoutGil());
}
