#pragma once

#include "feedbench/core/names.h"

/// The closed sets behind a Result's strings.
namespace feedbench {

enum class PassRole : std::uint8_t {
  load,         ///< A row of the table.
  io_only,      ///< Without decoding.
  decode_only,  ///< From memory.
  deeper,       ///< With more reads in flight.
  pytorch,      ///< The sync engine with the plain decoder.
  pilot,        ///< Sizes the others, and is not kept.
  cold,         ///< In a warm run, of data that does not fit in memory.
  storage,      ///< Without decoding, and with the engine and the depth that suit the mount.
};
template <>
struct NamesOf<PassRole> {
  static constexpr std::array kNames = {"load",    "io-only", "decode-only", "deeper",
                                        "pytorch", "pilot",   "cold",        "storage"};
};

/// The readers of a run that are no Format's.
enum class BuiltInReader : std::uint8_t {
  raw,
  resized,
  memory,
  memory_decoded,
  video_resized,
  video_keyframes
};
template <>
struct NamesOf<BuiltInReader> {
  static constexpr std::array kNames = {
      "raw", "resized", "memory", "memory-decoded", "video-resized", "video-keyframes"};
};

enum class CacheState : std::uint8_t { unproven, cold, warm, mixed };
template <>
struct NamesOf<CacheState> {
  static constexpr std::array kNames = {"unproven", "cold", "warm", "mixed"};
};

enum class Bottleneck : std::uint8_t {
  unclear,
  accelerator,
  cpu,
  iops,
  bandwidth,
  latency,
  metadata
};
template <>
struct NamesOf<Bottleneck> {
  static constexpr std::array kNames = {"unclear",   "accelerator", "cpu",     "iops",
                                        "bandwidth", "latency",     "metadata"};
};

/// Whose loader a figure is about.
enum class LoaderKind : std::uint8_t {
  users,    ///< The user's, as it is.
  pytorch,  ///< A usual PyTorch one, at its best: without Python's cost and without augmentation.
  feedbench,
};
template <>
struct NamesOf<LoaderKind> {
  static constexpr std::array kNames = {"own", "pytorch", "feedbench"};
};

/// Whose terms advice is written in. Lightning takes DataLoaders as they are.
enum class Framework : std::uint8_t { dataloader, timm, trainer, ultralytics, webdataset, tf_data };
template <>
struct NamesOf<Framework> {
  static constexpr std::array kNames = {"dataloader",  "timm",       "trainer",
                                        "ultralytics", "webdataset", "tf.data"};
};

/// What another loader reads its samples from.
enum class Container : std::uint8_t {
  files,
  class_folders,  ///< All of an ImageFolder, shuffled evenly.
  yolo,
  tar,
  arrow,  ///< Through `datasets`.
  hdf5,
  feedbench,  ///< Through feedbench.Dataset.
};
template <>
struct NamesOf<Container> {
  static constexpr std::array kNames = {"files", "class-folders", "yolo",     "tar",
                                        "arrow", "hdf5",          "feedbench"};
};

/// What a probe's IOPS are. All but `cap` are lower bounds.
enum class ProbeLimit : std::uint8_t {
  latency,  ///< They still grew with the depth.
  cap,
  cpu,
  shared,    ///< Other programs used the mount.
  unsteady,  ///< They changed too much from moment to moment.
};
template <>
struct NamesOf<ProbeLimit> {
  static constexpr std::array kNames = {"latency", "cap", "cpu", "shared", "unsteady"};
};

enum class Direction : std::uint8_t {
  read,
  write,
  fsync,  ///< A buffered write and an fsync, one at a time. Only the fsync is timed.
};
template <>
struct NamesOf<Direction> {
  static constexpr std::array kNames = {"read", "write", "fsync"};
};

enum class Pattern : std::uint8_t { random, sequential };
template <>
struct NamesOf<Pattern> {
  static constexpr std::array kNames = {"random", "sequential"};
};

/// What one step of a piece of advice does.
enum class ChangeKind : std::uint8_t {
  reader,
  resize,
  pack,
  memory,
  move,
  depth,
  cores,
  disk,
  read_ahead,
  workers,
  persistent_workers,
  affinity,
  prefetch,
  decoder,
  loader,
  extract,
  keyframes,
  rechunk,
  parallel_map,
  speedup
};
template <>
struct NamesOf<ChangeKind> {
  static constexpr std::array kNames = {"reader",
                                        "resize",
                                        "pack",
                                        "memory",
                                        "move",
                                        "depth",
                                        "cores",
                                        "disk",
                                        "read-ahead",
                                        "workers",
                                        "persistent-workers",
                                        "affinity",
                                        "prefetch",
                                        "decoder",
                                        "loader",
                                        "extract",
                                        "keyframes",
                                        "rechunk",
                                        "parallel-map",
                                        "speedup"};
};

}  // namespace feedbench
