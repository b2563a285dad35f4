// The thin layer under the feedbench Python package, which holds the interface that users see.

#include <unistd.h>

#include <atomic>
#include <future>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/diagnose/words.h"
#include "feedbench/host/machine.h"
#include "feedbench/prepare/recode.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/readers/image_file_reader.h"
#include "feedbench/report/report.h"
#include "feedbench/result/json.h"
#include "feedbench/suite/measurement.h"
#include "feedbench/suite/suite.h"
#include "feedbench/watch/watch.h"
#include "python/loader_binding.h"
#include "python/memory_binding.h"
#include "python/speedup_binding.h"

namespace feedbench {
namespace {

Figures figures_of(const py::dict& given) {
  Figures figures;
  for (const auto& [name, value] : given)
    figures[py::cast<std::string>(name)] =
        py::isinstance<py::bool_>(value) ? Figure(py::cast<bool>(value))
        : py::isinstance<py::str>(value) ? Figure(py::cast<std::string>(value))
                                         : py::cast<double>(value);
  return figures;
}

// So that a loader is timed by the clock that the package's steps and deadlines go by.
struct PackageClock final : TimeSource {
  Instant now() const override {
    const py::gil_scoped_acquire held;
    return Instant(from_seconds(
        py::cast<double>(py::module_::import_("feedbench._hook.clock").attr("now")())));
  }
};

WaitProbe& begin_trial(Measurement& measurement, const std::string& name,
                       const std::vector<std::pair<std::string, py::dict>>& steps,
                       const std::string& how, const std::string& builds_on, int workers,
                       const std::vector<std::string>& files, bool cold) {
  TrialOptions options{{name, {}, how, builds_on}, workers, files, cold};
  for (const auto& [kind, figures] : steps)
    options.trial.steps.push_back({kind, "", figures_of(figures)});
  const py::gil_scoped_release released;
  return measurement.begin_trial(options);
}

// `watch` of this very process, on a thread of its own.
class SelfWatch {
 public:
  explicit SelfWatch(bool probe) {
    const WatchOptions options{
        .pid = getpid(),
        .probe = probe,
        .should_stop = [this] { return is_over_.load(); },
        .on_hook = [this](const std::string& folder) { folder_ = folder, is_ready_ = true; }};
    result_ = std::async(std::launch::async, [options] { return watch(options); });
    while (!is_ready_ &&
           result_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
  }
  SelfWatch(const SelfWatch&) = delete;
  SelfWatch& operator=(const SelfWatch&) = delete;
  ~SelfWatch() { is_over_ = true; }

  // Empty if there was no place for it.
  const std::string& hook_folder() const { return folder_; }

  Result finish() {
    is_over_ = true;
    return result_.get();
  }

 private:
  std::string folder_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> is_over_ = false;
  std::future<Result> result_;
};

// The place in `paths` and the new bytes of those that are converted in time. Bad ones are left
// out.
py::list recode_files(const std::vector<std::string>& paths, int shorter_side, double seconds) {
  std::vector<std::pair<std::uint32_t, std::string>> done;
  {
    const py::gil_scoped_release released;
    FileTable files;
    for (const std::string& path : paths) files.add("", path);
    const auto reader = std::make_shared<ImageFileReader>(std::move(files));
    Loader loader(reader, recoding_options(*reader, {.depth = 0, .skip_bad_samples = true},
                                           shorter_side > 0 ? Recoding::resize : Recoding::keep,
                                           shorter_side));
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
  for (const auto& [place, bytes] : done) list.append(py::make_tuple(place, bytes_of(bytes)));
  return list;
}

py::object add_exception(py::module_& module, const std::string& name, py::handle bases) {
  const py::object type =
      py::steal(PyErr_NewException(("feedbench._native." + name).c_str(), bases.ptr(), nullptr));
  if (!type) throw py::python_error();
  module.attr(name.c_str()) = type;
  return type;
}

void define_errors(py::module_& module) {
  static const py::handle error = add_exception(module, "Error", PyExc_RuntimeError).release();
  static const py::handle usage =
      add_exception(module, "UsageError", py::make_tuple(error, py::handle(PyExc_ValueError)))
          .release();
  py::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& failure) {  // A message may hold a name that is not UTF-8.
      PyErr_SetString((dynamic_cast<const UsageError*>(&failure) != nullptr ? usage : error).ptr(),
                      printable(failure.what()).c_str());
    }
  });
}

}  // namespace
}  // namespace feedbench

NB_MODULE(_native, module) {
  using namespace feedbench;
  py::set_leak_warnings(false);  // A program may well end with a loader still alive.
  module.attr("version") = version();

  define_errors(module);
  define_memory(module);
  define_loader(module);
  define_speedup(module);

  py::class_<Scratch>(module, "Scratch")
      .def("__init__",
           [](Scratch* self, const std::string& data_root) {
             new (self) Scratch(find_place_beside({data_root}).value_or(cache_folder()));
           })
      .def("path", [](const Scratch& scratch) { return bytes_of(scratch.path()); })
      .def("max_bytes", &Scratch::max_bytes);

  module.attr("WORTHWHILE_SPEEDUP") = threshold::kWorthwhileSpeedup;
  module.attr("FED") = threshold::kFed;
  module.attr("MEMORY_FOR_DATA") = threshold::kMemoryForData;
  module.attr("MOST_WORKERS") = threshold::kMostWorkers;
  module.attr("PLAIN_SPEEDUP") = threshold::kPlainSpeedup;
  module.attr("SHM_SHARE") = threshold::kShmShare;
  module.def("how_to",
             [](const std::string& kind, const py::dict& figures, const std::string& framework) {
               return how_to({kind, figures_of(figures)}, framework);
             });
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
      .def("text", [](const Result& result) { return terminal_report(result); })
      .def("charts", [](const Result& result) {
        std::vector<std::pair<std::string, std::string>> charts;
        for (Chart& chart : charts_of(result))
          charts.emplace_back(std::move(chart.caption), std::move(chart.svg));
        return charts;
      });

  py::class_<SelfWatch>(module, "SelfWatch")
      .def(py::init<bool>(), WithoutGil())
      .def("hook_folder", [](const SelfWatch& watch) { return bytes_of(watch.hook_folder()); })
      .def("finish", &SelfWatch::finish, WithoutGil());

  py::class_<Measurement>(module, "Measurement")
      .def("__init__",
           [](Measurement* self, const std::string& name, const std::vector<std::string>& data,
              bool cold, bool probe, int workers, double step_ms, std::uint64_t samples) {
             static const PackageClock clock;
             const py::gil_scoped_release released;
             new (self) Measurement(
                 MeasurementOptions{name, data, cold, probe, workers, step_ms, samples, &clock});
           })
      .def("begin_trial", begin_trial, py::rv_policy::reference_internal)
      .def("note", &Measurement::note)
      .def("begin_pass", &Measurement::begin_pass, py::rv_policy::reference_internal, WithoutGil())
      .def("end_pass", &Measurement::end_pass)
      .def("result", &Measurement::result, WithoutGil());
}
