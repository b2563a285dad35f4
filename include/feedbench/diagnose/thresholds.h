#pragma once

/// Every figure that a verdict or a piece of advice turns on. docs/verdict.md gives the rules.
namespace feedbench::threshold {

// Enough evidence.

/// Less than this is mostly start-up, and a throttle's first burst.
inline constexpr double kShortestSeconds = 1;
/// A mean of fewer looks at a process tree is chance.
inline constexpr int kFewestSamples = 4;
/// A program that reads less per second is not loading images.
inline constexpr double kIdleBytesPerSecond = 1e5;
/// Two rates agree if the higher is at most this many times the lower.
inline constexpr double kRatesAgree = 1.3;

/// So many images keep storage at work for most of a pass, however few batches they make.
inline constexpr unsigned kEnoughImages = 256;
/// A conversion's time and size are not scaled up from fewer images.
inline constexpr int kFewestConverted = 16;

// The consumer.

/// An accelerator this busy is fed: the rest is the jitter of handing batches over.
inline constexpr double kFed = 0.95;

// Any ceiling: of CPUs, IOPS, bandwidth or a rate.

/// From this share on, the ceiling is the limit: probe and pass each vary by several percent.
inline constexpr double kAtCeiling = 0.85;
/// Past this share the probe did not find the ceiling, and proves nothing.
inline constexpr double kBeyondCeiling = 1.5;
/// Below this share there is room, so more workers would get more.
inline constexpr double kHasRoom = 0.7;

// CPUs.

/// Decode threads this busy never wait for bytes, whatever storage does.
inline constexpr double kDecodersFull = 0.92;
/// Decode threads this busy are the limit if storage is not.
inline constexpr double kDecodersBusy = 0.8;
/// Decode threads that wait for bytes this much are held up by what comes before them.
inline constexpr double kDecodersStarved = 0.3;
/// Decode threads that wait this much for their lock would gain little from more of them.
inline constexpr double kLockedOut = 0.2;
/// A quota that runs out in this share of its periods is what ends a program's CPU time.
inline constexpr double kThrottled = 0.5;
/// Workers that use less of their CPUs mostly wait.
inline constexpr double kWorkersIdle = 0.5;
/// About one reading thread that hardly sleeps, for most of the time.
inline constexpr double kSleeplessReaders = 0.7;
/// Threads that wait for a CPU matter from this mean number on, and from this many per busy CPU.
inline constexpr double kQueuedThreads = 0.2;
inline constexpr double kQueuedPerBusyCpu = 0.25;

// Storage.

/// Cloud disks count a large read once per this many bytes.
inline constexpr double kCloudOperationBytes = 256 << 10;
/// Ordinary pages are worth a word if they give less than this share of the bandwidth.
inline constexpr double kSmallPagesAgree = 0.8;
/// Threads asleep on storage matter from this mean number on, and from this many per busy CPU.
inline constexpr double kSleepingThreads = 0.35;
inline constexpr double kSleepingPerBusyCpu = 1.0 / 3;
/// Reads that no thread sleeps on, as with io_uring, matter from this mean number in flight on.
inline constexpr double kQueuedReads = 1;
/// A call that takes this long went to a server or a disk, and not to a cache of this machine.
inline constexpr double kRoundTripMs = 0.2;
/// So does a read through FUSE that takes this long.
inline constexpr double kUncachedReadMs = 1;
/// A mount has room for more calls at once if the probe got this many times the rate from them.
inline constexpr double kScalesWithDepth = 2;
/// The probe's figures hold for the data if its files give this share of the rate of new ones.
inline constexpr double kDataAgrees = 0.4;
/// With this share of them in open, stat or close, reading is the smaller part.
inline constexpr double kSleepingInMetadata = 0.6;
/// Opens reach less of their ceiling than reads do, since the probe opens files without reading.
inline constexpr double kAtOpenCeiling = 0.75;
/// Opening matters from this share of a read's time on.
inline constexpr double kOpeningShare = 1.0 / 3;
/// Label files are worth a word if opening them takes this share of an epoch.
inline constexpr double kLabelFileShare = 0.2;
/// More reads in flight must gain this much, which is well past noise, to show a latency limit.
inline constexpr double kDeeperGain = 1.25;
/// Reading alone is worth mentioning if it is this many times as fast.
inline constexpr double kReadingHeadroom = 1.2;
/// A ceiling has moved if it changed by this share, and by this many times its own spread.
inline constexpr double kCeilingMoved = 0.3;
inline constexpr double kCeilingMovedSpreads = 3;
/// That matters only to a pass that used this share of the lower of the two.
inline constexpr double kNearMovedCeiling = 0.3;

// Object stores.

/// A store throttles if it refuses this share of the requests. Fewer is its usual noise.
inline constexpr double kRefusedShare = 0.01;
/// A pass below this share of the probe's requests/s was not held by the throttle.
inline constexpr double kWellBelowProbe = 0.5;
/// Receiving bytes takes about a sixth of the CPU time that decoding them does.
inline constexpr double kLeftByReceiving = 0.85;

// A training loop, seen from inside.

/// A loop that waits for more of its time has no step to speak of, and so no rate of its own.
inline constexpr double kNoStep = 0.98;
/// Workers that sleep for this share of their time are held up by what they wait for.
inline constexpr double kWorkersBlocked = 0.35;
/// With reads under way for this share of the time, the mount's ceilings are worth a look. Waiting
/// for a CPU can take most of the rest.
inline constexpr double kWorkersRead = 0.1;
/// Seen from outside, a loop is fed if all its workers rest for this share of the time,
inline constexpr double kWorkersResting = 0.15;
/// and one without workers is starved if it reads one file after another for this share.
inline constexpr double kReadingInTheLoop = 0.25;
/// Workers that wait for a CPU for this share of their time have too few.
inline constexpr double kWorkersQueued = 0.25;
/// Workers that make batches for this share of the time cannot make more. Handing them over, and
/// the idle end of each epoch, take the rest.
inline constexpr double kWorkersBusy = 0.6;
/// Restarting workers is worth a word from this share of the time on.
inline constexpr double kEpochStartShare = 0.05;
/// A worker's other threads count from this share of its CPU time on: handing batches over takes
/// less.
inline constexpr double kHelperCpuShare = 0.2;
/// And only if those of all workers keep this much of a CPU busy.
inline constexpr double kHelperCpus = 0.15;
/// Batches in flight should take no more of /dev/shm, since their number varies.
inline constexpr double kShmShare = 0.5;
/// Less growth is the allocator settling.
inline constexpr double kWorkerGrowthBytes = 50e6;

// Neighbours.

/// Other programs disturb a pass from this share of its CPUs on,
inline constexpr double kOthersCpuShare = 0.15;
/// which the kernel's 10 ms ticks can show only over this long.
inline constexpr double kOthersCpuSeconds = 0.2;
/// They disturb the device from this share of the pass's bytes on, if that is more than a journal
/// writes anyway.
inline constexpr double kOthersByteShare = 0.1;
inline constexpr double kOthersBytes = 2e6;
inline constexpr double kOthersOperations = 100;
/// Likewise in one job of a probe, before which everything was flushed.
inline constexpr double kOthersProbeOperations = 20;

// Advice.

/// A smaller gain is within the noise of a pass.
inline constexpr double kWorthwhileSpeedup = 1.1;
/// For a watched loader, so is one that the prediction can be off by,
inline constexpr double kPredictionError = 0.2;
/// or one below this many standard errors of its rate.
inline constexpr double kGainErrors = 2;
/// A trial that gains less than this must be repeated, and gain each time.
inline constexpr double kPlainSpeedup = 1.6;
/// Ultralytics caches images only if this many times their size is free.
inline constexpr double kCacheMargin = 1.5;
/// A change with this share of another's rate is about as good.
inline constexpr double kAboutAsGood = 0.93;
/// A change on disk that gains this much is good enough to do without memory.
inline constexpr double kGoodEnoughSpeedup = 2;
/// The share of memory that data may take: training needs the rest.
inline constexpr double kMemoryForData = 0.7;
/// Handing batches over costs a DataLoader's workers about a tenth of their time.
inline constexpr double kWorkersEfficiency = 0.9;
inline constexpr int kMostWorkers = 64;
/// A new disk is sized for this share of the decode-only rate, so that it sets the rate,
inline constexpr double kDiskShareOfDecoding = 0.6;
/// or for this gain where that rate is unknown.
inline constexpr double kDiskGain = 4;
/// One for a watched loader has this much room above its rate.
inline constexpr double kDiskMargin = 1.25;
/// One that is to feed all the accelerators gets this much more, since a loader does not use every
/// moment of it.
inline constexpr double kDiskHeadroom = 1.1;

}  // namespace feedbench::threshold
