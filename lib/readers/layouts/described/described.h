#pragma once

#include "readers/layouts/layouts.h"

/// Layouts in which a file among the images lists them.
namespace feedbench {

/// The labels.txt that `prepare` writes.
std::optional<Declaration> declared_by_prepared_list(const std::string& root,
                                                     const ListedFolder& top,
                                                     const FolderPlace& place, Findings& findings);

/// Hugging Face's metadata.jsonl or metadata.csv, in any folder, with a column "file_name".
std::optional<Reading> read_by_hub_metadata(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings);

/// StyleGAN's dataset.json, whose folders only count off the images.
std::optional<Reading> read_by_dataset_json(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings);

/// Tiny ImageNet's val_annotations.txt.
std::optional<Reading> read_by_val_annotations(FolderTree& tree, const FolderPlace& place,
                                               const Findings& findings);

/// A CSV or TSV file that gives most of the images a label or boxes, as on Kaggle.
std::optional<Reading> read_by_table_beside(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings);

/// Of the descriptions whose names pass `is_candidate`, the one for the wanted split with which
/// `add_file` gives most images a label or boxes. It must explain more than half of them, unless
/// it holds one split, by its name or by a column.
std::optional<Reading> best_file_of_split(
    const FolderTree& tree, const FolderPlace& place, const Findings& findings,
    const std::function<bool(const std::string& name)>& is_candidate,
    const std::function<void(const std::string& path, Findings& findings)>& add_file);

}  // namespace feedbench
