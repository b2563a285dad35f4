// Loading and decoding, for the Python package.

#include <unistd.h>

#include <numeric>
#include <thread>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/loader/loader.h"
#include "feedbench/prepare/recode.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/readers/groups.h"
#include "python/loader_binding.h"
#include "python/memory_binding.h"
#include "python/step_binding.h"

namespace feedbench {
namespace {

// With `rows`, so many of them follow each other.
py::object array_of(const HeldArray& array, std::optional<std::size_t> rows = {}) {
  std::vector<std::int64_t> shape(array.shape->sides.begin(), array.shape->sides.end());
  if (rows) shape.insert(shape.begin(), static_cast<std::int64_t>(*rows));
  return array_over({array.values.data(), array.values.size() * rows.value_or(1)},
                    array.shape->type.code(), shape, array.owner);
}

Bytes bytes_in(std::span<const std::int64_t> numbers) {
  return {reinterpret_cast<const std::uint8_t*>(numbers.data()), numbers.size_bytes()};
}

// One array if all lie in the tensor, and else a list.
py::object arrays_of(const Batch& batch) {
  if (std::ranges::none_of(batch.samples, [](const Sample& sample) {
        return sample.decoded.array.owner != nullptr;
      }))
    return array_of(batch.array(0), batch.size());
  py::list arrays;
  for (std::size_t i = 0; i < batch.size(); ++i) arrays.append(array_of(batch.array(i)));
  return arrays;
}

py::object value_of(const SampleField& field) {
  if (field.is_array)
    return array_of(parse_npy(as_bytes(std::get<SampleField::Texts>(field.values).at(0))));
  py::list list;
  std::visit(
      [&]<class Values>(const Values& values) {
        for (const auto& value : values) {
          if constexpr (!std::is_same_v<Values, SampleField::Texts>) {
            list.append(value);
          } else if (field.is_text) {  // As os.fsdecode does it, so that a key opens its file.
            list.append(bytes_of(value).attr("decode")("utf-8", "surrogateescape"));
          } else {
            list.append(bytes_of(value));
          }
        }
      },
      field.values);
  return field.is_list || list.size() != 1 ? py::object(list) : py::object(list[0]);
}

py::list fields_of(const Batch& batch) {
  py::list samples;
  for (const Sample& sample : batch.samples) {
    if (!sample.extras) break;
    py::dict fields;
    for (const SampleField& field : sample.extras->fields)
      fields[py::cast(field.name)] = value_of(field);
    samples.append(fields);
  }
  return samples;
}

py::list attached_images(const Batch& batch) {
  py::list images;
  for (const Sample& sample : batch.samples) {
    const Decoded& image = sample.decoded;
    images.append(
        py::make_tuple(image.output_width, image.output_height, bytes_of(image.attachment)));
  }
  return images;
}

py::object tensor_of(const Batch& batch, const Transform& transform) {
  const std::int64_t size = std::ssize(batch.samples);
  const std::vector<std::int64_t> shape =
      transform.layout == Layout::nchw
          ? std::vector<std::int64_t>{size, 3, transform.height, transform.width}
          : std::vector<std::int64_t>{size, transform.height, transform.width, 3};
  return array_over(batch.bytes(), transform.type == DataType::float32 ? "f4" : "u1", shape,
                    batch.tensor);
}

py::object masks_of(const Batch& batch, const Transform& transform) {
  if (batch.mask_ids == 0) return py::none();
  return array_over(bytes_in(batch.masks()), "i8",
                    {std::ssize(batch.samples), transform.height, transform.width}, batch.tensor);
}

struct Taker {
  template <class Field>
  void operator()(const char* key, Field& field) const {
    take_from(given, key, field);
  }

  template <NamedEnum Field>
  void operator()(const char* key, Field& field) const {
    std::string name = name_of(field);
    take_from(given, key, name);
    field = parse_named<Field>(key, name);
  }

  const py::dict& given;
};

LoaderOptions options_from(const py::dict& given) {
  LoaderOptions options;
  const Taker take{given};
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
      take("bits", transform.bits), take("crop_share", transform.crop_share);
  take("fields", options.fields), take("pin_memory", options.pin_memory);
  if (given.contains("cache") && !given["cache"].is_none()) options.cache = Cache::memory;
  // Each image is then handed over as bytes of its own, which may have any size.
  if (given.contains("shorter_side"))
    options.make_decoder = recoder(Recoding::rgb, py::cast<int>(given["shorter_side"]));
  take("fit", transform.fit), take("dtype", transform.type), take("layout", transform.layout);
  std::vector<py::dict> steps;
  take("steps", steps);
  std::ranges::transform(steps, std::back_inserter(transform.steps), step_from);
  return options;
}

std::function<void()> indexing_watcher() {
  return [due = Clock::now() + std::chrono::seconds(10)]() mutable {
    raise_pending_signal();
    if (Clock::now() < due) return;
    due = Instant::max();
    std::fputs("feedbench: the shards have no index, and are read once to make one\n", stderr);
  };
}

class NativeLoader {
 public:
  NativeLoader(const std::vector<std::string>& paths, const py::dict& given) {
    LoaderOptions options = options_from(given);
    ShardOptions shards{.limits = options.limits, .on_wait = indexing_watcher()};
    const Taker take{given};
    take("image_key", shards.image_key), take("label_key", shards.label_key),
        take("split", shards.split), take("config", shards.config);
    take("images", shards.images), take("indexes", shards.indexes),
        take("builds_indexes", shards.builds_indexes);
    take("frame_step", shards.frame_step), take("clip", shards.clip);
    take("masks", shards.masks), take("mask_key", shards.mask_key);
    take("array_sample", shards.array_sample), take("as_stored", shards.as_stored);
    shards.needed_fields = options.fields;
    options.on_wait = raise_pending_signal;
    options.on_problem = [this](const Problem& problem) {
      messages_.push_back((problem.skipped ? "skipped " : "") + describe(problem));
    };
    options.on_stall = [this](const std::string& path) {
      messages_.push_back("still waiting to read " + printable(path));
    };
    options.on_note = [this](const std::string& note) { notes_.push_back(note); };
    const py::gil_scoped_release released;
    data_ = open_dataset(paths, shards);
    messages_ = data_.notes;
    if (gives_arrays()) options.make_decoder = nullptr;
    options_ = std::move(options);
    loader_here();
  }

  NativeLoader(const NativeLoader&) = delete;

  // On a thread of its own, since a read that hangs must not keep Ctrl-C from ending Python.
  ~NativeLoader() {
    if (stalled_ && made_in_ == getpid()) std::thread([doomed = std::move(loader_)] {}).detach();
  }

  std::uint64_t batches_per_epoch(int world_size) {
    return loader_here().batches_per_epoch(world_size);
  }

  // Once they are counted. Of videos, a clip is one.
  std::uint64_t samples() const {
    const SampleGroups* groups = data_.reader->groups();
    return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0}) /
           (groups != nullptr ? groups->facts().clip : 1);
  }

  std::vector<std::uint32_t> record_counts() { return counts_ = loader_here().record_counts(); }
  void use_record_counts(const std::vector<std::uint32_t>& counts) {
    loader_here().use_record_counts(counts);
    counts_ = counts;
  }

  std::size_t uncounted_streams() const {
    const std::span<const Unit> units = loader_->reader().units();
    return std::count_if(units.begin(), units.end(),
                         [](const Unit& unit) { return unit.records == 0; });
  }

  // Returns the size of its shuffle buffer.
  std::uint64_t start(const py::dict& given, std::uint64_t position, std::uint64_t batches) {
    PlanOptions options;
    const Taker take{given};
    take("shuffle", options.shuffle), take("seed", options.seed), take("epoch", options.epoch);
    take("rank", options.rank), take("world_size", options.world_size),
        take("equal_shares", options.equal_shares);
    take("worker", options.worker), take("workers", options.workers),
        take("worker_batch", options.worker_batch), take("splits_streams", options.splits_streams);
    take("share_seed", options.share_seed), take("share_epoch", options.share_epoch),
        take("shuffle_bytes", options.shuffle_bytes);
    const py::gil_scoped_release released;
    Plan plan = loader_here().plan(options);
    const std::uint64_t shuffle_bytes = plan.shuffle_bytes;
    plan.resume_at = position;
    plan.resume_after_batches = batches;
    loader_->start(std::move(plan));
    return shuffle_bytes;
  }

  bool wait(double seconds) {
    stalled_ = !loader_->wait(from_seconds(seconds));
    return !stalled_;
  }

  // After `wait` has returned true: a batch, or None at the end.
  py::object next() {
    const std::optional<Batch> batch = [this] {
      const py::gil_scoped_release released;  // Pinning may wait for a GPU.
      return loader_->next();
    }();
    if (!batch) return py::none();
    const py::object images = gives_arrays()  ? arrays_of(*batch)
                              : batch->tensor ? tensor_of(*batch, loader_->options().transform)
                                              : py::object(attached_images(*batch));
    return py::make_tuple(
        images, array_over(bytes_in(batch->labels), "i8", {std::ssize(batch->labels)}, nullptr),
        fields_of(*batch), masks_of(*batch, loader_->options().transform), batch->position());
  }

  bool gives_arrays() const {
    return data_.reader->arrays() != nullptr && !data_.reader->arrays()->are_images;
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

  std::pair<double, double> waited_and_starved_seconds() const {
    const Stats stats = loader_->stats();
    double starved = stats[Stage::wait_input].total_seconds();
    if (loader_->options().engine == "sync")  // The decode threads read.
      starved += stats[Stage::open].total_seconds() + stats[Stage::read].total_seconds();
    return {stats[Stage::wait_batch].total_seconds(), starved / threads()};
  }

  py::list classes() const {
    py::list names;
    for (const std::string& name : data_.classes) names.append(bytes_of(name));
    return names;
  }

  std::vector<std::string> take_messages() { return std::exchange(messages_, {}); }
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  // A forked process keeps the listing and the counts, and needs threads of its own.
  Loader& loader_here() {
    if (made_in_ == getpid()) return *loader_;
    loader_ = std::make_unique<Loader>(data_.reader, options_);
    made_in_ = getpid();
    if (!counts_.empty()) loader_->use_record_counts(counts_);
    return *loader_;
  }

  Dataset data_;
  LoaderOptions options_;
  std::vector<std::uint32_t> counts_;
  pid_t made_in_ = 0;
  std::vector<std::string> messages_;  // About the data,
  std::vector<std::string> notes_;     // and about the options.
  std::unique_ptr<Loader> loader_;
  bool stalled_ = false;
};

py::tuple decode_one(RgbDecoder& decoder, const py::bytes& image, std::uint64_t seed) {
  Record record;
  record.copy_image(as_bytes(text_in(image)));
  std::string warning;
  {
    const py::gil_scoped_release released;
    warning = decoder.decode(record, seed).warning;
  }
  return py::make_tuple(decoder.width(), decoder.height(), bytes_of(as_text(decoder.pixels())),
                        warning);
}

}  // namespace

void define_loader(py::module_& module) {
  py::class_<NativeLoader>(module, "Loader")
      .def(py::init<const std::vector<std::string>&, const py::dict&>())
      .def("batches_per_epoch", &NativeLoader::batches_per_epoch, WithoutGil())
      .def("samples", &NativeLoader::samples)
      .def("record_counts", &NativeLoader::record_counts, WithoutGil())
      .def("use_record_counts", &NativeLoader::use_record_counts)
      .def("uncounted_streams", &NativeLoader::uncounted_streams)
      .def("start", &NativeLoader::start)
      .def("wait", &NativeLoader::wait, WithoutGil())
      .def("next", &NativeLoader::next)
      .def("gives_arrays", &NativeLoader::gives_arrays)
      .def("threads", &NativeLoader::threads)
      .def("stage_seconds", &NativeLoader::stage_seconds)
      .def("waited_and_starved_seconds", &NativeLoader::waited_and_starved_seconds)
      .def("classes", &NativeLoader::classes)
      .def("take_messages", &NativeLoader::take_messages)
      .def("take_notes", &NativeLoader::take_notes);

  py::class_<RgbDecoder>(module, "RgbDecoder")
      .def("__init__",
           [](RgbDecoder* self, const py::dict& given) {
             const LoaderOptions options = options_from(given);
             new (self) RgbDecoder(options.transform, options.limits,
                                   py::cast<int>(given["shorter_side"]));
           })
      .def("decode", decode_one);
}

}  // namespace feedbench
