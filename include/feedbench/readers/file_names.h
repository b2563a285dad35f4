#pragma once

#include <string_view>

/// What the last part of a path says about a file.
namespace feedbench {

/// What `prepare` leaves in its output: the recipe, a mark while there is more to write, and the
/// list of copies whose labels have no folders.
inline constexpr const char* kPreparedMarker = ".feedbench-prepared";
inline constexpr const char* kUnfinishedMarker = ".feedbench-unfinished";
inline constexpr const char* kLabelList = "labels.txt";
/// And the names of the classes, one on each line.
inline constexpr const char* kClassList = "classes.txt";

/// Hidden entries, lock files, and what operating systems leave behind.
bool is_litter(std::string_view name);

/// Labels, indexes and descriptions that lie beside the samples.
bool is_sidecar(std::string_view name);

bool has_yaml_name(std::string_view name);

/// Whether a word of the name stands for masks or the like, as in "17_mask.png" or "labels".
bool has_mask_word(std::string_view name);
/// Likewise for the pictures that they belong to, as in "JPEGImages".
bool has_image_word(std::string_view name);

/// Whether some Format claims the name.
bool has_shard_name(std::string_view name);
/// Likewise for one of arrays. Such a file may as well hold a model's weights.
bool has_array_name(std::string_view name);

}  // namespace feedbench
