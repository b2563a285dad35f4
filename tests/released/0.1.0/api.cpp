// What the headers of release 0.1.0 declared. It only has to compile and link.

#include <feedbench/core/buffer.h>
#include <feedbench/core/clock.h>
#include <feedbench/core/error.h>
#include <feedbench/core/file.h>
#include <feedbench/core/histogram.h>
#include <feedbench/core/image_format.h>
#include <feedbench/core/limits.h>
#include <feedbench/core/parallel.h>
#include <feedbench/core/random.h>
#include <feedbench/core/record.h>
#include <feedbench/core/team.h>
#include <feedbench/core/text.h>
#include <feedbench/core/wait_probe.h>
#include <feedbench/decode/decoder.h>
#include <feedbench/decode/jpeg_encoder.h>
#include <feedbench/decode/transform.h>
#include <feedbench/diagnose/diagnose.h>
#include <feedbench/host/counters.h>
#include <feedbench/host/machine.h>
#include <feedbench/host/mount.h>
#include <feedbench/host/page_cache.h>
#include <feedbench/io/engine.h>
#include <feedbench/loader/batch.h>
#include <feedbench/loader/loader.h>
#include <feedbench/loader/plan.h>
#include <feedbench/loader/stats.h>
#include <feedbench/prepare/prepare.h>
#include <feedbench/prepare/recode.h>
#include <feedbench/prepare/scratch.h>
#include <feedbench/prepare/synthetic.h>
#include <feedbench/probe/probe.h>
#include <feedbench/readers/dataset.h>
#include <feedbench/readers/file_table.h>
#include <feedbench/readers/image_file_reader.h>
#include <feedbench/readers/memory_reader.h>
#include <feedbench/readers/reader.h>
#include <feedbench/readers/shard_reader.h>
#include <feedbench/readers/tar.h>
#include <feedbench/readers/tfrecord.h>
#include <feedbench/report/compare.h>
#include <feedbench/report/report.h>
#include <feedbench/result/json.h>
#include <feedbench/result/result.h>
#include <feedbench/suite/measurement.h>
#include <feedbench/suite/suite.h>
#include <feedbench/watch/watch.h>

using namespace feedbench;

namespace {

template <class Pointer>
void keep(Pointer pointer) {
  [[maybe_unused]] const volatile Pointer kept = pointer;
}

template <class Enum, class... Rest>
constexpr bool count_from_zero(Enum first, Rest... rest) {
  int expected = 0;
  return static_cast<int>(first) == 0 && ((static_cast<int>(rest) == ++expected) && ...);
}

}  // namespace

static_assert(count_from_zero(ImageFormat::unknown, ImageFormat::jpeg, ImageFormat::png,
                              ImageFormat::bmp, ImageFormat::webp, ImageFormat::tiff,
                              ImageFormat::pnm));
static_assert(count_from_zero(Unit::Kind::file, Unit::Kind::range, Unit::Kind::stream,
                              Unit::Kind::supplied));
static_assert(count_from_zero(Fit::stretch, Fit::crop, Fit::pad, Fit::random_crop));
static_assert(count_from_zero(DataType::float32, DataType::uint8));
static_assert(count_from_zero(Layout::nchw, Layout::nhwc));
static_assert(count_from_zero(Backing::device, Backing::stacked, Backing::nfs, Backing::memory,
                              Backing::opaque));
static_assert(count_from_zero(Stage::open, Stage::read, Stage::unpack, Stage::decode, Stage::resize,
                              Stage::wait_input, Stage::wait_output, Stage::wait_batch));
static_assert(count_from_zero(SyntheticKind::imagenet, SyntheticKind::camera));
static_assert(count_from_zero(DatasetFormat::files, DatasetFormat::tfrecord, DatasetFormat::tar));
static_assert(count_from_zero(Recoding::keep, Recoding::keep_if_good, Recoding::resize,
                              Recoding::pixels));

// Callers initialise fields in order.
Problem rebuilt(const Problem& v) { return {v.path, v.offset, v.reason, v.skipped}; }
Histogram rebuilt(const Histogram& v) { return {v.buckets, v.count, v.total_ns}; }
Limits rebuilt(const Limits& v) {
  return {v.max_pixels, v.max_record_bytes, v.max_scans, v.max_inflate_bytes};
}
Unit rebuilt(const Unit& v) { return {v.kind, v.file, v.records, v.offset, v.size}; }
Record rebuilt(const Record& v) {
  return {v.image,   v.label,  v.offset, v.pixel_width, v.pixel_height,
          v.problem, v.notice, v.owner,  v.unit};
}
Transform rebuilt(const Transform& v) {
  return {v.width, v.height, v.fit, v.type, v.layout, v.mean, v.deviation, v.upright};
}
Decoded rebuilt(const Decoded& v) {
  return {v.format, v.width, v.height, v.warning, v.resize_time, v.attachment};
}
JpegOptions rebuilt(const JpegOptions& v) {
  return {v.quality, v.chroma_step_x, v.chroma_step_y, v.progressive, v.restart_interval};
}
Machine rebuilt(const Machine& v) {
  return {v.host_name,           v.cpu,    v.simd,  v.cpus,       v.usable_cpus, v.memory_bytes,
          v.usable_memory_bytes, v.kernel, v.cloud, v.build_type, v.libraries};
}
NfsFacts rebuilt(const NfsFacts& v) { return {v.version, v.rsize, v.nconnect}; }
Mount rebuilt(const Mount& v) {
  return {v.label, v.type, v.point, v.source, v.options, v.device_model, v.read_ahead_kb, v.nfs};
}
ProbeStep rebuilt(const ProbeStep& v) {
  return {v.depth, v.block_bytes, v.iops, v.latency_ms_p50, v.latency_ms_p90, v.latency_ms_p99};
}
Burst rebuilt(const Burst& v) { return {v.seconds, v.iops_before, v.iops_after}; }
RatePoint rebuilt(const RatePoint& v) { return {v.seconds, v.rate}; }
Probe rebuilt(const Probe& v) {
  return {v.mount,
          v.engine,
          v.method,
          v.cached,
          v.iops,
          v.iops_spread,
          v.latency_ms_p50,
          v.knee_depth,
          v.limit,
          v.depths,
          v.block_sizes,
          v.bytes_per_s,
          v.bytes_per_s_spread,
          v.bandwidth_is_lower_bound,
          v.files_per_s,
          v.opens_per_s,
          v.stats_per_s,
          v.listed_per_s,
          v.timeline,
          v.sustained_seconds,
          v.burst,
          v.iops_after_passes,
          v.tiers};
}
RankFigures rebuilt(const RankFigures& v) { return {v.rank, v.images, v.seconds, v.images_per_s}; }
Pass rebuilt(const Pass& v) {
  return {v.role,           v.reader,
          v.engine,         v.decoder,
          v.mount,          v.batch,
          v.threads_used,   v.depth,
          v.images,         v.skipped,
          v.batches,        v.encoded_bytes,
          v.bytes_read,     v.files_opened,
          v.seconds,        v.cpu_seconds,
          v.usable_cpus,    v.throttled_seconds,
          v.first_batch_ms, v.stages,
          v.timeline,       v.cache,
          v.storage_bytes,  v.storage_operations,
          v.nfs_rpcs,       v.nfs_round_trip_ms,
          v.other_cpus,     v.other_bytes,
          v.step_ms,        v.accelerator_utilization,
          v.stall_seconds,  v.ranks,
          v.bottleneck,     v.evidence,
          v.iops_share,     v.bandwidth_share,
          v.open_share,     v.warnings};
}
Conversion rebuilt(const Conversion& v) {
  return {v.reader, v.mount,           v.resized,         v.packed,
          v.images, v.distinct_images, v.bytes_per_image, v.seconds_per_image};
}
DataShape rebuilt(const DataShape& v) {
  return {v.format,     v.synthetic,         v.mount,       v.files,
          v.samples,    v.samples_estimated, v.classes,     v.ignored,
          v.mean_bytes, v.mean_megapixels,   v.shuffle_run, v.list_seconds};
}
Settings rebuilt(const Settings& v) {
  return {v.size, v.fit, v.dtype, v.layout, v.cache, v.shuffle_buffer, v.ranks, v.accelerator};
}
LiveStreams rebuilt(const LiveStreams& v) {
  return {v.reader,         v.streams,        v.fps,         v.frames, v.late_frames,
          v.latency_ms_p50, v.latency_ms_p99, v.streams_held};
}
WatchedMount rebuilt(const WatchedMount& v) {
  return {v.mount, v.operations_per_s, v.bytes_per_s, v.in_flight, v.latency_ms, v.nfs_rpcs_per_s};
}
Watched rebuilt(const Watched& v) {
  return {v.seconds,         v.samples,          v.processes,
          v.cpus_busy,       v.usable_cpus,      v.run_queue_wait,
          v.throttled_share, v.waiting_for_io,   v.waiting_in_metadata,
          v.busy_threads,    v.read_bytes_per_s, v.storage_bytes_per_s,
          v.mounts,          v.exit_status,      v.own_cpu_share};
}
Advice rebuilt(const Advice& v) {
  return {v.kind,
          v.change,
          v.images_per_s,
          v.measured,
          v.speedup,
          v.epoch_seconds,
          v.conversion_seconds,
          v.conversion_bytes,
          v.pays_after_epochs,
          v.needs};
}
Verdict rebuilt(const Verdict& v) {
  return {v.bottleneck, v.sentences, v.epoch_seconds, v.pytorch_workers};
}
Result rebuilt(const Result& v) {
  return {v.version, v.date,     v.command,  v.public_command, v.context, v.machine,
          v.mounts,  v.settings, v.data,     v.probes,         v.passes,  v.conversions,
          v.live,    v.watched,  v.problems, v.notes,          v.verdict, v.advice};
}
Case rebuilt(const Case& v) { return {v.passes}; }
MountInfo rebuilt(const MountInfo& v) { return {v.facts, v.device_number, v.disk_stat, v.backing}; }
DiskCounters rebuilt(const DiskCounters& v) {
  return {v.reads, v.read_bytes, v.read_ms, v.writes, v.written_bytes};
}
NfsCounters rebuilt(const NfsCounters& v) {
  return {v.server_bytes, v.calls, v.round_trip_ms, v.total_ms};
}
StorageCounters rebuilt(const StorageCounters& v) { return {v.disk, v.nfs}; }
ProcessCounters rebuilt(const ProcessCounters& v) {
  return {v.cpu_seconds, v.machine_busy_seconds, v.throttled_seconds, v.storage_bytes};
}
CacheEvidence rebuilt(const CacheEvidence& v) { return {v.label, v.storage_bytes}; }
Read rebuilt(const Read& v) {
  return {v.path,    v.fd,    v.offset,  v.size,   v.max_bytes, v.buffer,
          v.context, v.error, v.started, v.opened, v.finished};
}
EngineChoice rebuilt(const EngineChoice& v) { return {v.name, v.depth, v.note}; }
Sample rebuilt(const Sample& v) {
  return {v.unit, v.offset, v.position, v.encoded_bytes, v.decoded};
}
Batch rebuilt(const Batch& v) { return {v.labels, v.samples, v.ready_at, v.image_bytes, v.tensor}; }
PlanOptions rebuilt(const PlanOptions& v) {
  return {v.shuffle, v.seed, v.epoch, v.rank, v.world_size, v.equal_shares};
}
Plan rebuilt(const Plan& v) {
  return {v.units,     v.seed,         v.first_record, v.records,
          v.resume_at, v.stream_bytes, v.tick,         v.units_per_tick};
}
TraceEvent rebuilt(const TraceEvent& v) { return {v.stage, v.thread, v.begin, v.end}; }
Stats rebuilt(const Stats& v) {
  return {v.started,       v.batches,    v.images,     v.skipped, v.warned,
          v.encoded_bytes, v.bytes_read, v.page_bytes, v.stages,  v.trace};
}
LoaderOptions rebuilt(const LoaderOptions& v) {
  return {v.batch_size,     v.drop_last,        v.transform,
          v.limits,         v.threads,          v.decoder,
          v.make_decoder,   v.engine,           v.depth,
          v.make_engine,    v.read_ahead_bytes, v.prefetch,
          v.shuffle_buffer, v.skip_bad_samples, v.trace,
          v.on_problem,     v.on_stall,         v.on_wait};
}
ShardOptions rebuilt(const ShardOptions& v) {
  return {v.image_key, v.label_key, v.opaque, v.limits};
}
Dataset rebuilt(const Dataset& v) {
  return {v.reader, v.format,  v.classes, v.roots,       v.folders,
          v.files,  v.ignored, v.notes,   v.list_seconds};
}
PrepareOptions rebuilt(const PrepareOptions& v) {
  return {v.format, v.resize, v.shard_bytes, v.shuffle, v.seed, v.loader, v.on_progress};
}
Prepared rebuilt(const Prepared& v) { return {v.written, v.already_there, v.skipped, v.bytes}; }
ProbeOptions rebuilt(const ProbeOptions& v) {
  return {v.seconds, v.sustain_seconds, v.engine, v.on_step, v.team};
}
ProbeSite rebuilt(const ProbeSite& v) {
  return {v.mount, v.scratch, v.max_scratch_bytes, v.existing};
}
Ratio rebuilt(const Ratio& v) { return {v.name, v.a, v.b, v.ratio, v.uncertainty, v.is_ceiling}; }
Difference rebuilt(const Difference& v) { return {v.what, v.a, v.b}; }
Comparison rebuilt(const Comparison& v) {
  return {v.summary, v.ratios, v.differences, v.warnings, v.verdict_a, v.verdict_b};
}
Chart rebuilt(const Chart& v) { return {v.name, v.caption, v.svg}; }
MeasurementOptions rebuilt(const MeasurementOptions& v) {
  return {v.name, v.data, v.cold, v.probe, v.workers};
}
Accelerator rebuilt(const Accelerator& v) { return {v.step_ms, v.images_per_s, v.name}; }
Listener rebuilt(const Listener& v) { return {v.on_note, v.on_progress, v.on_wait}; }
NamedReader rebuilt(const NamedReader& v) { return {v.name, v.reader}; }
RunOptions rebuilt(const RunOptions& v) {
  return {v.data,
          v.like,
          v.on,
          v.work_dir,
          v.readers,
          v.own_readers,
          v.batches,
          v.loader,
          v.shards,
          v.cold,
          v.samples,
          v.repetitions,
          v.seconds,
          v.seed,
          v.probe,
          v.sustain_seconds,
          v.accelerator,
          v.streams,
          v.fps,
          v.trace_path,
          v.benchmark_flags,
          v.listener,
          v.team};
}
ProbeRunOptions rebuilt(const ProbeRunOptions& v) {
  return {v.folders, v.work_dir, v.seconds, v.sustain_seconds, v.engine, v.listener, v.team};
}
WatchOptions rebuilt(const WatchOptions& v) {
  return {v.command, v.pid, v.seconds, v.probe, v.on_child, v.on_sample, v.should_stop, v.on_note};
}

int main() {
  keep<Bytes (*)(std::string_view)>(&as_bytes);
  keep<std::string_view (*)(Bytes)>(&as_text);
  keep<void (Buffer::*)(std::size_t)>(&Buffer::resize);
  keep<std::uint8_t* (Buffer::*)()>(&Buffer::data);
  keep<const std::uint8_t* (Buffer::*)() const>(&Buffer::data);
  keep<std::size_t (Buffer::*)() const>(&Buffer::size);
  keep<std::size_t (Buffer::*)() const>(&Buffer::capacity);
  keep<Bytes (Buffer::*)() const>(&Buffer::bytes);
  keep<std::shared_ptr<Buffer> (BufferPool::*)()>(&BufferPool::acquire);
  keep<double (*)(Duration)>(&to_seconds);
  keep<Duration (*)(double)>(&from_seconds);
  keep<double (*)(Instant)>(&seconds_since);
  keep<double (*)(clockid_t)>(&cpu_seconds_used);
  keep<std::string (*)(const Problem&)>(&describe);
  keep<std::string (*)(int)>(&errno_text);
  keep<void (*)(std::string_view, std::string_view)>(&throw_errno);
  keep<int (Descriptor::*)() const>(&Descriptor::get);
  keep<int (Descriptor::*)()>(&Descriptor::release);
  keep<Descriptor (*)(const std::string&, int)>(&open_to_read);
  keep<std::optional<std::string> (*)(const std::string&)>(&read_text);
  keep<void (*)(const Descriptor&, Bytes, const std::string&)>(&write_all);
  keep<int (*)()>(&spare_descriptors);
  keep<void (AtomicFile::*)(Bytes)>(&AtomicFile::append);
  keep<void (AtomicFile::*)(Bytes)>(&AtomicFile::overwrite_start);
  keep<void (AtomicFile::*)(bool)>(&AtomicFile::commit);
  keep<std::uint64_t (AtomicFile::*)() const>(&AtomicFile::size);
  keep<void (*)(const std::string&, Bytes)>(&write_file);
  keep<void (Histogram::*)(Duration)>(&Histogram::add);
  keep<void (Histogram::*)(const Histogram&)>(&Histogram::merge);
  keep<double (Histogram::*)(double) const>(&Histogram::percentile_ms);
  keep<double (Histogram::*)() const>(&Histogram::total_seconds);
  keep<ImageFormat (*)(Bytes)>(&sniff_image);
  keep<std::string_view (*)(ImageFormat)>(&name_of);
  keep<std::string (*)(std::string_view)>(&extension_of);
  keep<bool (*)(std::string_view)>(&has_image_extension);
  keep<double (*)(const char*)>(&usable_cpus);
  keep<int (*)()>(&default_threads);
  keep<void (*)(std::size_t, int, const std::function<void(std::size_t)>&)>(&parallel_for);
  keep<int (*)()>(&waiting_threads);
  keep<std::uint64_t (Random::*)()>(&Random::next);
  keep<std::uint64_t (Random::*)(std::uint64_t)>(&Random::below);
  keep<double (Random::*)(double, double)>(&Random::between);
  keep<std::uint64_t (*)(std::uint64_t, std::uint64_t)>(&mix_seed);
  keep<void (Record::*)(Bytes)>(&Record::own);
  keep<Record (*)(std::optional<std::uint64_t>, std::string)>(&Record::bad);
  keep<int (Team::*)() const>(&Team::rank);
  keep<int (Team::*)() const>(&Team::size);
  keep<std::vector<std::string> (Team::*)(const std::string&)>(&Team::exchange);
  keep<void (Team::*)()>(&Team::barrier);
  keep<double (Team::*)(double)>(&Team::sum);
  keep<Team& (*)()>(&Team::alone);
  keep<std::string (*)(std::string_view)>(&printable);
  keep<std::string_view (*)(std::string_view)>(&trim);
  keep<std::string (*)(std::string_view)>(&lower_case);
  keep<std::vector<std::string_view> (*)(std::string_view, std::string_view)>(&split);
  keep<std::string (*)(double)>(&format_count);
  keep<std::string (*)(double)>(&format_bytes);
  keep<std::string (*)(double)>(&format_seconds);
  keep<std::string (*)(double)>(&format_percent);
  keep<void (WaitProbe::*)()>(&WaitProbe::begin_wait);
  keep<void (WaitProbe::*)()>(&WaitProbe::end_wait);
  keep<void (WaitProbe::*)(std::size_t)>(&WaitProbe::count);
  keep<const Histogram& (WaitProbe::*)() const>(&WaitProbe::waits);
  keep<std::uint64_t (WaitProbe::*)() const>(&WaitProbe::images);
  keep<std::size_t (WaitProbe::*)() const>(&WaitProbe::largest_batch);
  keep<Duration (WaitProbe::*)() const>(&WaitProbe::first_batch);
  keep<double (WaitProbe::*)() const>(&WaitProbe::seconds);
  keep<double (WaitProbe::*)() const>(&WaitProbe::images_per_s);
  keep<double (WaitProbe::*)() const>(&WaitProbe::waiting_share);
  keep<std::size_t (Transform::*)() const>(&Transform::image_bytes);
  keep<void (Transform::*)() const>(&Transform::validate);
  keep<std::string_view (*)(Fit)>(&name_of);
  keep<std::string_view (*)(DataType)>(&name_of);
  keep<std::string_view (*)(Layout)>(&name_of);
  keep<Fit (*)(std::string_view)>(&parse_fit);
  keep<DataType (*)(std::string_view)>(&parse_data_type);
  keep<Layout (*)(std::string_view)>(&parse_layout);
  keep<Decoded (Decoder::*)(const Record&, std::uint64_t, std::span<std::uint8_t>)>(
      &Decoder::decode);
  keep<bool (Decoder::*)() const>(&Decoder::writes_pixels);
  keep<DecoderFactory (*)(const std::string&)>(&decoder_named);
  keep<std::string (*)()>(&simd_target);
  keep<std::string (*)()>(&opencv_version);
  keep<std::string (*)()>(&libjpeg_turbo_version);
  keep<std::string (*)(Bytes, int, int, const JpegOptions&)>(&encode_jpeg);
  keep<double (Pass::*)() const>(&Pass::images_per_s);
  keep<double (Pass::*)() const>(&Pass::batch_ms);
  keep<double (Pass::*)() const>(&Pass::cpu_ms_per_image);
  keep<bool (Pass::*)() const>(&Pass::is_short);
  keep<const Histogram& (Pass::*)(const std::string&) const>(&Pass::stage);
  keep<double (Pass::*)(const std::string&) const>(&Pass::busy);
  keep<std::string (Pass::*)() const>(&Pass::name);
  keep<const Probe* (Result::*)(const std::string&) const>(&Result::probe_of);
  keep<const Mount* (Result::*)(const std::string&) const>(&Result::mount_of);
  keep<const Conversion* (Result::*)(const std::string&, const std::string&) const>(
      &Result::conversion_of);
  keep<const Pass* (Result::*)(const std::string&, const std::string&, const std::string&) const>(
      &Result::diagnostic);
  keep<const Pass& (Case::*)() const>(&Case::typical);
  keep<double (Case::*)() const>(&Case::images_per_s);
  keep<std::optional<double> (Case::*)() const>(&Case::spread);
  keep<bool (Case::*)() const>(&Case::is_noisy);
  keep<std::string (Case::*)() const>(&Case::cache);
  keep<std::vector<Case> (*)(const Result&)>(&cases_of);
  keep<double (*)(const std::vector<double>&)>(&relative_spread);
  keep<Pass (*)(const std::vector<Pass>&)>(&merge_ranks);
  keep<Result (*)(Result)>(&redacted);
  keep<void (*)(Result&)>(&diagnose);
  keep<std::optional<Case> (*)(const Result&)>(&baseline_of);
  keep<bool (MountInfo::*)() const>(&MountInfo::is_remote);
  keep<int (MountInfo::*)() const>(&MountInfo::default_depth);
  keep<MountInfo (*)(const std::string&, const std::string&)>(&find_mount);
  keep<std::string (*)(const MountInfo&, std::vector<MountInfo>&)>(&label_mount);
  keep<double (NfsCounters::*)() const>(&NfsCounters::all_calls);
  keep<StorageCounters (*)(const MountInfo&, const std::string&)>(&read_storage_counters);
  keep<ProcessCounters (*)(bool)>(&read_process_counters);
  keep<CacheEvidence (*)(Backing, std::optional<double>, const StorageCounters&, double)>(
      &judge_cache);
  keep<Machine (*)(const std::string&)>(&describe_machine);
  keep<double (*)()>(&available_memory_bytes);
  keep<void (*)(const std::string&)>(&flush_file_system);
  keep<void (*)(const std::vector<std::string>&)>(&evict_files);
  keep<void (Engine::*)(Read&)>(&Engine::submit);
  keep<void (Engine::*)(std::vector<Read*>&, Duration)>(&Engine::wait);
  keep<EngineChoice (*)(const std::string&, int)>(&choose_engine);
  keep<std::unique_ptr<Engine> (*)(const EngineChoice&)>(&make_engine);
  keep<void (*)(Read&)>(&read_blocking);
  keep<std::size_t (Batch::*)() const>(&Batch::size);
  keep<std::span<std::uint8_t> (Batch::*)() const>(&Batch::bytes);
  keep<std::span<float> (Batch::*)() const>(&Batch::floats);
  keep<std::span<std::uint8_t> (Batch::*)(std::size_t) const>(&Batch::image);
  keep<std::uint64_t (Batch::*)() const>(&Batch::position);
  keep<Bytes (ChunkSource::*)()>(&ChunkSource::next);
  keep<bool (RecordStream::*)(std::vector<Record>&)>(&RecordStream::read);
  keep<std::span<const Unit> (Reader::*)() const>(&Reader::units);
  keep<std::string (Reader::*)(std::size_t) const>(&Reader::path);
  keep<std::string (Reader::*)(std::size_t, std::optional<std::uint64_t>) const>(&Reader::key);
  keep<void (Reader::*)(std::size_t, Bytes, std::vector<Record>&) const>(&Reader::unpack);
  keep<std::unique_ptr<RecordStream> (Reader::*)(std::size_t, ChunkSource&) const>(
      &Reader::open_stream);
  keep<Bytes (Reader::*)(std::size_t, Buffer&) const>(&Reader::supply);
  keep<Plan (*)(std::span<const Unit>, const PlanOptions&)>(&make_plan);
  keep<std::vector<Unit> (*)(const Reader&)>(&count_records);
  keep<std::optional<std::uint64_t> (*)(std::span<const Unit>)>(&total_records);
  keep<void (Loader::*)(Plan)>(&Loader::start);
  keep<void (Loader::*)(const PlanOptions&)>(&Loader::start);
  keep<std::optional<Batch> (Loader::*)()>(&Loader::next);
  keep<void (Loader::*)()>(&Loader::warm_up);
  keep<Stats (Loader::*)() const>(&Loader::stats);
  keep<const Reader& (Loader::*)() const>(&Loader::reader);
  keep<const LoaderOptions& (Loader::*)() const>(&Loader::options);
  keep<const EngineChoice& (Loader::*)() const>(&Loader::engine);
  keep<SyntheticKind (*)(const std::string&)>(&parse_synthetic_kind);
  keep<std::string (*)(SyntheticKind, std::uint64_t)>(&make_synthetic_jpeg);
  keep<void (FileTable::*)(std::string_view, std::string_view, std::int64_t)>(&FileTable::add);
  keep<void (FileTable::*)(std::size_t, std::size_t)>(&FileTable::reserve);
  keep<void (FileTable::*)()>(&FileTable::shrink_to_fit);
  keep<std::size_t (FileTable::*)() const>(&FileTable::size);
  keep<std::string (FileTable::*)(std::size_t) const>(&FileTable::path);
  keep<std::string (FileTable::*)(std::size_t) const>(&FileTable::key);
  keep<std::int64_t (FileTable::*)(std::size_t) const>(&FileTable::label);
  keep<std::span<const Unit> (ShardReader::*)() const>(&ShardReader::units);
  keep<std::string (ShardReader::*)(std::size_t) const>(&ShardReader::path);
  keep<std::string (ShardReader::*)(std::size_t, std::optional<std::uint64_t>) const>(
      &ShardReader::key);
  keep<void (ShardWriter::*)(std::string_view, Bytes, std::int64_t)>(&ShardWriter::add);
  keep<std::uint64_t (ShardWriter::*)() const>(&ShardWriter::size_bytes);
  keep<void (ShardWriter::*)(bool)>(&ShardWriter::finish);
  keep<std::string_view (*)(DatasetFormat)>(&name_of);
  keep<Dataset (*)(const std::vector<std::string>&, const ShardOptions&)>(&open_dataset);
  keep<bool (*)(const std::string&)>(&looks_like_dataset);
  keep<Prepared (*)(const Dataset&, const std::string&, const PrepareOptions&)>(&prepare);
  keep<Prepared (*)(const std::string&, SyntheticKind, std::uint64_t, std::uint64_t,
                    const std::function<void(std::uint64_t)>&)>(&write_synthetic_set);
  keep<LoaderOptions (*)(LoaderOptions, Recoding)>(&recoding_options);
  keep<const std::string& (Scratch::*)() const>(&Scratch::path);
  keep<std::uint64_t (Scratch::*)() const>(&Scratch::max_bytes);
  keep<void (*)()>(&Scratch::remove_all_now);
  keep<bool (*)(const std::string&, const std::vector<std::string>&)>(&is_inside);
  keep<std::string (*)()>(&cache_folder);
  keep<std::optional<std::string> (*)(const std::vector<std::string>&)>(&find_place_beside);
  keep<bool (*)(const std::string&)>(&may_write_in);
  keep<std::uint64_t (*)(const std::string&)>(&free_bytes);
  keep<Probe (Prober::*)()>(&Prober::measure);
  keep<double (Prober::*)()>(&Prober::measure_iops_again);
  keep<std::optional<Burst> (*)(const std::vector<RatePoint>&)>(&find_burst);
  keep<std::vector<std::string> (*)(double, double)>(&matching_tiers);
  keep<std::span<const Unit> (ImageFileReader::*)() const>(&ImageFileReader::units);
  keep<std::string (ImageFileReader::*)(std::size_t) const>(&ImageFileReader::path);
  keep<std::string (ImageFileReader::*)(std::size_t, std::optional<std::uint64_t>) const>(
      &ImageFileReader::key);
  keep<void (ImageFileReader::*)(std::size_t, Bytes, std::vector<Record>&) const>(
      &ImageFileReader::unpack);
  keep<void (MemoryReader::*)(std::string, Record)>(&MemoryReader::add);
  keep<std::size_t (MemoryReader::*)() const>(&MemoryReader::size);
  keep<const Record& (MemoryReader::*)(std::size_t) const>(&MemoryReader::record);
  keep<std::uint64_t (MemoryReader::*)() const>(&MemoryReader::held_bytes);
  keep<std::span<const Unit> (MemoryReader::*)() const>(&MemoryReader::units);
  keep<std::string (MemoryReader::*)(std::size_t) const>(&MemoryReader::path);
  keep<Bytes (MemoryReader::*)(std::size_t, Buffer&) const>(&MemoryReader::supply);
  keep<void (MemoryReader::*)(std::size_t, Bytes, std::vector<Record>&) const>(
      &MemoryReader::unpack);
  keep<std::unique_ptr<RecordStream> (TarReader::*)(std::size_t, ChunkSource&) const>(
      &TarReader::open_stream);
  keep<std::unique_ptr<ShardWriter> (*)(const std::string&)>(&make_tar_writer);
  keep<void (TfRecordReader::*)(std::size_t, Bytes, std::vector<Record>&) const>(
      &TfRecordReader::unpack);
  keep<std::unique_ptr<RecordStream> (TfRecordReader::*)(std::size_t, ChunkSource&) const>(
      &TfRecordReader::open_stream);
  keep<std::size_t (TfRecordReader::*)() const>(&TfRecordReader::stale_indexes);
  keep<std::unique_ptr<ShardWriter> (*)(const std::string&)>(&make_tfrecord_writer);
  keep<bool (Ratio::*)() const>(&Ratio::within_noise);
  keep<Comparison (*)(const Result&, const Result&)>(&compare);
  keep<std::string (*)(const Comparison&, bool)>(&terminal_report);
  keep<std::string (*)(const Comparison&)>(&markdown_report);
  keep<std::string (*)(const Result&, bool, bool)>(&terminal_report);
  keep<std::string (*)(const Result&)>(&markdown_report);
  keep<std::string (*)(const Result&)>(&html_report);
  keep<std::string (*)(const Result&)>(&csv_report);
  keep<std::vector<Chart> (*)(const Result&)>(&charts_of);
  keep<std::string (*)(const Result&)>(&to_json_text);
  keep<Result (*)(std::string_view, const std::string&)>(&result_from_json);
  keep<Result (*)(const std::string&)>(&load_result);
  keep<WaitProbe& (Measurement::*)()>(&Measurement::begin_pass);
  keep<void (Measurement::*)()>(&Measurement::end_pass);
  keep<Result (Measurement::*)()>(&Measurement::result);
  keep<double (Accelerator::*)(int) const>(&Accelerator::step_seconds);
  keep<Accelerator (*)(const std::string&, int)>(&accelerator_preset);
  keep<Result (*)(const RunOptions&)>(&run_suite);
  keep<Result (*)(const ProbeRunOptions&)>(&run_probes);
  keep<std::string (*)()>(&version);
  keep<Result (*)()>(&describe_this_run);
  keep<Result (*)(const WatchOptions&)>(&watch);
}
