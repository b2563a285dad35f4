#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "feedbench/core/error.h"
#include "feedbench/io/engine.h"
#include "feedbench/loader/batch.h"
#include "feedbench/loader/plan.h"
#include "feedbench/loader/stats.h"
#include "feedbench/readers/masks.h"
#include "feedbench/readers/reader.h"

namespace feedbench {

/// Fields that the loader makes itself.
inline constexpr std::string_view kIndexField = "index";  ///< Integers: the place in stored order.
inline constexpr std::string_view kKeyField = "key";      ///< Texts: Reader::key.
/// Integers: 1 if the sample is there only to make the ranks' shares equal, and else 0.
inline constexpr std::string_view kRepeatField = "repeat";

enum class Cache : std::uint8_t { none, memory };

struct LoaderOptions {
  std::size_t batch_size = 64;  ///< In frames for video, where a multiple of the clip suits.
  bool drop_last = false;
  Transform transform;
  Limits limits;

  int threads = 0;                ///< Decode threads. 0: this rank's share of the usable CPUs.
  std::string decoder = "turbo";  ///< See decoder_named. With `make_decoder`, only a label.
  DecoderFactory make_decoder;    ///< Your own, called once per thread by the constructor.

  /// See Store::choose_engine. With "sync", each decode thread reads for itself.
  std::string engine = "auto";
  int depth = 64;  ///< Reads in flight. 0: what suits the mount, or is found for a bucket.
  EngineFactory make_engine;  ///< Your own: called once per epoch, and once to count records.

  /// These two bound the memory: see docs/architecture.md.
  std::size_t read_ahead_bytes = std::size_t{64} << 20;
  std::size_t prefetch = 0;  ///< Batches being filled or waiting. 0: two, or more for many threads.

  /// Records held back and drawn at random. 0: as many as Plan::shuffle_bytes holds.
  std::size_t shuffle_buffer = 0;

  /// A bad sample's place goes to the next one, instead of being an error. A Fault of the store
  /// is one even so.
  bool skip_bad_samples = false;
  bool trace = false;

  // These run inside Loader::next and Loader::wait, whose caller gets any exception from them.
  std::function<void(const Problem&)> on_problem;         ///< Each skip and warning, in plan order.
  std::function<void(const std::string& path)> on_stall;  ///< A read has taken 5 s and is not done.
  std::function<void()> on_wait;                          ///< Every 100 ms of waiting or counting.

  /// Each Sample::extras then holds these fields alone, under these names, if the sample has them:
  /// those above, kBoxesField in pixels of the output, or any that is stored with the images.
  /// kMaskField fills Batch::masks, or without a tensor is an array among the fields. See
  /// docs/recipes.md.
  std::vector<std::string> fields;
  /// Keep the encoded samples for later epochs, while a third of the memory is left.
  Cache cache = Cache::none;
  /// Page-lock the batches for CUDA. One may be dropped as soon as its copy to a GPU is queued.
  bool pin_memory = false;
  /// Hears, inside Loader::next, that the cache is full or that batches cannot be pinned. Unset:
  /// standard error does.
  std::function<void(const std::string& note)> on_note;
  /// For stalls and Batch::ready_at; and in a run, for its budget, its passes and its cameras.
  TimeSource* clock = &TimeSource::real();
  /// For timing and checking: a mask whose ids are in doubt is no bad sample. Colours come as
  /// 0xRRGGBB.
  bool takes_any_mask = false;
};

/// `options` for timing or checking all that training on `reader` loads: with its masks, if it has
/// any.
LoaderOptions with_masks_of(const Reader& reader, LoaderOptions options);

/// Reads, decodes and batches on its own threads. For one plan the batches are the same bytes
/// whatever the engine, the depth or the number of threads. One thread calls a Loader at a time.
class Loader {
 public:
  /// Starts no thread yet. Throws UsageError for a wrong option, or a field that the data lacks.
  explicit Loader(std::shared_ptr<const Reader> reader, LoaderOptions options = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  /// May come in mid-epoch. Waits for the reads and decodes that have begun. In a process that was
  /// forked after an epoch had begun, it does nothing, and the other calls throw UsageError.
  ~Loader();

  /// Begins an epoch, and ends any that is under way.
  void start(Plan plan);
  void start(const PlanOptions& options = {}) { start(plan(options)); }

  /// `make_plan` of the reader's units. Streams are counted first if equal shares need that, which
  /// takes reading them once: see `count_records`.
  Plan plan(const PlanOptions& options);
  /// What mixes batches of this size from shards that are stored by class, and takes at most an
  /// eighth of the memory over so many workers. 0 if every sample is read by itself.
  std::uint64_t suited_shuffle_bytes(std::size_t batch_size, int workers = 1) const;
  /// The batches that each rank gets from a plan of equal shares; for one rank, if no sample is
  /// bad. It counts streams likewise.
  std::uint64_t batches_per_epoch(int world_size = 1);
  /// The records in each unit. It counts streams likewise.
  std::vector<std::uint32_t> record_counts();
  /// Spares that counting, with the answer of another Loader of the same data. Throws Error if they
  /// do not fit the reader.
  void use_record_counts(const std::vector<std::uint32_t>& counts);

  /// The next batch, or nothing once the epoch is over. Only the last one can be smaller, and
  /// the one before a rank starts to fill up (see Plan::fill_up).
  /// Throws Error, naming the file, for a bad sample unless those are skipped. That ends the epoch,
  /// as does an exception from a reader, decoder or engine, which is rethrown here.
  std::optional<Batch> next();

  /// Whether `next` would now return at once; waits up to `timeout` for that. Throws as `next`
  /// does.
  bool wait(Duration timeout);

  /// Touches the batches' memory now, so that the first epoch is as fast as later ones.
  void warm_up();

  Stats stats() const;
  const Reader& reader() const;
  /// With the defaults filled in.
  const LoaderOptions& options() const;
  const EngineChoice& engine() const;

 private:
  struct State;
  struct Ender {
    void operator()(State* state) const;
  };
  std::unique_ptr<State, Ender> state_;
};

}  // namespace feedbench
