#include "feedbench/loader/loader.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/host/machine.h"
#include "feedbench/readers/arrays.h"
#include "feedbench/readers/scan.h"
#include "loader/epoch_run.h"
#include "loader/sharing.h"

namespace feedbench {
namespace {

// Besides the prefetched ones: the consumer's last and next, and one while a hole is closed.
constexpr std::size_t kSpareBatches = 3;
// Under a tight memory limit there are fewer threads, and less is read ahead.
constexpr double kBytesPerThread = 32 << 20;
constexpr double kReadAheadShare = 1.0 / 16;
constexpr double kParsedAheadShare = 1.0 / 8;
constexpr double kShuffleShare = 1.0 / 8;
// For a reader whose threads each wait for a request.
constexpr int kWaitingThreads = 64;

// Larger arrays are held by the batch, and not by the thread.
constexpr std::uint64_t kLargeArrayBytes = 8 << 20;
constexpr std::size_t kFewestAhead = 2;

// Returns what each sample takes of a tensor, if they are loaded as they are stored.
std::optional<std::size_t> suit_to_arrays(const ArrayFacts& arrays, bool may_choose_prefetch,
                                          LoaderOptions& options) {
  if (arrays.largest_bytes >= kLargeArrayBytes) {
    options.threads =
        std::min(options.threads, static_cast<int>(std::max(options.batch_size, kFewestAhead)));
    if (may_choose_prefetch) options.prefetch = kFewestAhead;
  }
  if (arrays.are_images || options.make_decoder || !decodes_images(options.decoder))
    return std::nullopt;
  if (!options.transform.steps.empty())
    throw UsageError(
        "these arrays are no images, so they come as they are stored, and take no transform");
  options.decoder = "copy";
  options.make_decoder = [usual = arrays.usual_shape](const Transform&, const Limits&) {
    return make_array_copier(usual);
  };
  const std::size_t bytes = arrays.usual_shape ? arrays.usual_shape->size_bytes() : 0;
  return bytes;
}

LoaderParts make_parts(std::shared_ptr<const Reader> reader, LoaderOptions options) {
  if (!reader) throw UsageError("a Loader needs a reader");
  if (options.batch_size < 1 || options.batch_size > 1 << 20)
    throw UsageError("the batch size must be from 1 to 1048576");
  if (options.threads < 0 || options.threads > 4096)
    throw UsageError("the number of threads must be from 1 to 4096");
  options.transform.validate();
  auto fields =
      options.fields.empty() ? nullptr : std::make_unique<FieldSelection>(reader, options);
  if (fields) reader = fields->reader();
  const double memory = usable_memory_bytes();
  if (options.threads == 0) {
    const int wanted = std::max(default_threads(), reader->waits_in_unpack() ? kWaitingThreads : 1);
    options.threads = std::clamp(static_cast<int>(memory / kBytesPerThread), 1, wanted);
  }
  options.read_ahead_bytes =
      std::min(options.read_ahead_bytes, static_cast<std::size_t>(kReadAheadShare * memory));
  const bool is_prefetch_open = options.prefetch == 0;
  if (is_prefetch_open)
    options.prefetch = batches_ahead(static_cast<std::size_t>(options.threads), options.batch_size);
  const std::optional<std::size_t> array_bytes =
      reader->arrays() != nullptr ? suit_to_arrays(*reader->arrays(), is_prefetch_open, options)
                                  : std::nullopt;
  const auto threads = static_cast<std::size_t>(options.threads);
  if (!options.make_decoder) options.make_decoder = decoder_named(options.decoder);

  std::vector<std::unique_ptr<Decoder>> decoders(threads);
  for (auto& decoder : decoders) decoder = options.make_decoder(options.transform, options.limits);
  const std::size_t image_bytes =
      array_bytes.value_or(decoders[0]->writes_pixels() ? options.transform.image_bytes() : 0);
  SlotSize slot{image_bytes};
  if (fields && fields->has_masks() && image_bytes > 0 && !array_bytes)
    slot.mask_ids = static_cast<std::size_t>(options.transform.width) * options.transform.height;
  std::shared_ptr<const Store> store = with_engine(store_of(*reader), options.make_engine);
  const bool is_depth_open = options.depth == 0;
  if (is_depth_open)
    options.depth = reader->units().empty() ? 1 : store->suited_depth(reader->path(0));
  EngineChoice engine = store->choose_engine(options.engine, options.depth);
  engine.finds_depth = is_depth_open;
  std::optional<GroupPolicy> grouping;
  std::vector<std::unique_ptr<GroupDecoder>> players;
  if (const SampleGroups* groups = reader->groups()) {
    grouping.emplace(*reader, options, image_bytes, is_prefetch_open || image_bytes == 0);
    players.resize(decoders[0]->needs_pictures() ? grouping->players() : 0);
    for (auto& player : players) player = groups->make_player(false);
  }
  BufferPool read_buffers(options.read_ahead_bytes);
  auto pinning = options.pin_memory ? std::make_shared<Pinning>() : nullptr;
  const std::size_t most_tensors = (grouping ? grouping->most_batches() : options.prefetch) +
                                   kSpareBatches + (pinning ? Pinning::kMostQueued + 1 : 0);
  BufferPool tensors(most_tensors * Buffer::capacity_for(slot.tensor_bytes(options.batch_size)),
                     pinning ? pinning->unpinner() : nullptr);
  auto cache = options.cache == Cache::memory ? std::make_unique<SampleCache>() : nullptr;
  const int fetchers = fetchers_for(options.threads, engine);
  const std::uint64_t parsed_ahead_bytes = std::min(
      threads * options.read_ahead_bytes, static_cast<std::size_t>(kParsedAheadShare * memory));
  return {std::move(reader),
          std::move(store),
          std::move(options),
          std::move(engine),
          std::move(decoders),
          slot,
          std::move(read_buffers),
          std::move(tensors),
          grouping,
          std::move(players),
          fetchers,
          parsed_ahead_bytes,
          std::move(fields),
          std::move(cache),
          std::move(pinning)};
}

}  // namespace

struct Loader::State {
  explicit State(LoaderParts given) : parts(std::move(given)) {}

  std::span<const Unit> counted_units() {
    const std::span<const Unit> units = parts.reader->units();
    if (counted.empty() && !total_records(units))
      counted = count_records(*parts.reader, *parts.store, parts.options.on_wait);
    return counted.empty() ? units : counted;
  }

  std::size_t clip() const { return parts.grouping ? parts.grouping->clip() : 1; }

  // Its threads, and any locks that they held, have stayed in a parent process.
  bool is_inherited() const { return epoch && started_in != getpid(); }

  void require_threads_here() const {
    if (is_inherited()) throw UsageError("a Loader that has started cannot be used after a fork");
  }

  EpochRun& running_epoch() const {
    require_threads_here();
    if (!epoch) throw UsageError("call Loader::start before Loader::next");
    return *epoch;
  }

  void tell(const std::optional<std::string>& note) const {
    if (note && parts.options.on_note) parts.options.on_note(*note);
    if (note && !parts.options.on_note) fmt::print(stderr, "feedbench: {}\n", *note);
  }

  LoaderParts parts;
  std::vector<Unit> counted;  // Only if the reader has streams.
  std::unique_ptr<EpochRun> epoch;
  pid_t started_in = 0;
};

void Loader::Ender::operator()(State* state) const {
  if (!state->is_inherited()) delete state;
}

Loader::Loader(std::shared_ptr<const Reader> reader, LoaderOptions options)
    : state_(new State(make_parts(std::move(reader), std::move(options)))) {}
Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

void Loader::start(Plan plan) {
  const std::size_t units = reader().units().size();
  if (plan.units_per_tick == 0 ||
      (!plan.slices.empty() && plan.slices.size() != plan.units.size()) ||
      std::any_of(plan.units.begin(), plan.units.end(),
                  [&](std::uint32_t unit) { return unit >= units; })) {
    throw UsageError("the plan does not fit the reader");
  }
  state_->require_threads_here();
  state_->epoch.reset();
  state_->started_in = getpid();
  if (const auto& fields = state_->parts.fields; fields && fields->needs_numbers())
    fields->number_samples(state_->counted_units());
  state_->epoch = std::make_unique<EpochRun>(state_->parts, std::move(plan));
}

Plan Loader::plan(const PlanOptions& options) {
  const bool needs_counts =
      options.splits_streams || (options.equal_shares && options.world_size > 1);
  PlanOptions complete = options;
  complete.clip = state_->clip();
  const std::span<const Unit> units = reader().units();
  const auto is_range = [](const Unit& unit) { return unit.kind == Unit::Kind::range; };
  complete.slices_ranges = !units.empty() && std::all_of(units.begin(), units.end(), is_range) &&
                           reader().find_part(0, 0, 1);
  if (!options.shuffle_bytes) {
    complete.shuffle_bytes = suited_shuffle_bytes(
        std::max<std::size_t>(this->options().batch_size, options.worker_batch), options.workers);
  }
  return make_plan(needs_counts ? state_->counted_units() : units, complete);
}

std::uint64_t Loader::suited_shuffle_bytes(std::size_t batch_size, int workers) const {
  if (state_->parts.grouping) return 0;  // Its frames are mixed by their own rules.
  return std::min(bytes_that_mix(reader().units(), batch_size),
                  static_cast<std::uint64_t>(kShuffleShare * usable_memory_bytes() / workers));
}

std::uint64_t Loader::batches_per_epoch(int world_size) {
  if (world_size < 1) throw UsageError("the world size must be 1 or more");
  const std::uint64_t records = total_records(state_->counted_units()).value_or(0);
  const std::size_t clip = state_->clip();
  return batches_of(divide_up(records / clip, static_cast<std::size_t>(world_size)) * clip,
                    options());
}

std::vector<std::uint32_t> Loader::record_counts() {
  std::vector<std::uint32_t> counts;
  for (const Unit& unit : state_->counted_units()) counts.push_back(unit.records);
  return counts;
}

void Loader::use_record_counts(const std::vector<std::uint32_t>& counts) {
  std::vector<Unit> units(reader().units().begin(), reader().units().end());
  const auto fits = [](const Unit& unit, std::uint32_t count) {
    return unit.records == count || unit.records == 0;
  };
  if (!std::equal(units.begin(), units.end(), counts.begin(), counts.end(), fits))
    throw Error("the data has changed since its samples were counted");
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i].records = counts[i];
    if (counts[i] == 0) units[i].size = 0;
  }
  state_->counted = std::move(units);
}

std::optional<Batch> Loader::next() {
  const LoaderParts& parts = state_->parts;
  EpochRun& epoch = state_->running_epoch();
  if (parts.pinning) parts.pinning->reclaim();
  epoch.wait_until(Instant::max());
  // Before the batch is taken, since the callback may throw.
  if (parts.pinning) state_->tell(parts.pinning->take_note());
  if (parts.cache) state_->tell(parts.cache->take_note());
  std::optional<Batch> batch = epoch.take();
  if (batch && parts.pinning) parts.pinning->hand_out(*batch);
  return batch;
}

bool Loader::wait(Duration timeout) {
  const Instant now = Clock::now();
  return state_->running_epoch().wait_until(now + std::min(timeout, Instant::max() - now));
}

void Loader::warm_up() {
  const std::size_t bytes = state_->parts.slot.tensor_bytes(options().batch_size);
  std::vector<std::shared_ptr<Buffer>> tensors(bytes > 0 ? options().prefetch + 1 : 0);
  for (auto& tensor : tensors) {
    tensor = state_->parts.tensors.acquire();
    tensor->resize(bytes);
    for (std::size_t at = 0; at < bytes; at += kPageBytes) tensor->data()[at] = 0;
  }
}

Stats Loader::stats() const { return state_->epoch ? state_->running_epoch().stats() : Stats(); }

const Reader& Loader::reader() const { return *state_->parts.reader; }
const LoaderOptions& Loader::options() const { return state_->parts.options; }
const EngineChoice& Loader::engine() const { return state_->parts.engine; }

}  // namespace feedbench
