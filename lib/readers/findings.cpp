#include "readers/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/text.h"
#include "readers/attachments.h"
#include "readers/classes.h"

namespace feedbench {
namespace {

// Stand-ins count down from here.
constexpr std::int64_t kFirstStandIn = std::numeric_limits<std::int64_t>::min() / 2;

std::string note_on_similar_names(const std::vector<std::string>& classes) {
  std::map<std::string, std::string> by_letters;
  for (const std::string& name : classes) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '.' || c == '_'; });
    if (const auto [twin, is_new] = by_letters.emplace(letters, name); !is_new) {
      return fmt::format("Labels that are spelled almost alike, such as {}, are different classes.",
                         quoted_names({twin->second, name}));
    }
  }
  return "";
}

std::string note_on_numbered_names(const std::vector<std::string>& classes) {
  const auto is_number = [](const std::string& name) { return parse_label(name).has_value(); };
  if (!std::all_of(classes.begin(), classes.end(), is_number)) return "";
  for (std::size_t label = classes.size(); label-- > 1;) {
    if (parse_label(classes[label]) > parse_label(classes[label - 1])) continue;
    return fmt::format(
        "The classes are numbered in the order of their names as text, as torchvision does, and "
        "not by their values: {} has the label {}.",
        quoted_name(classes[label]), label);
  }
  return "";
}

ImageFileReader::Namer namer_of(std::vector<Renaming> renamings) {
  return [all = std::move(renamings)](const FileTable& files, std::size_t file) {
    for (const Renaming& one : all) {
      if (file < one.first_file || file >= one.end_file) continue;
      if (one.root.empty()) return one.prefix + files.key(file).substr(one.dropped_chars);
      if (const std::string path = files.path(file); path.starts_with(one.root))
        return path.substr(one.root.size());
    }
    return files.key(file);
  };
}

}  // namespace

std::int64_t NamedLabels::stand_in(const std::string& name) {
  return stand_ins_.try_emplace(name, kFirstStandIn - std::ssize(stand_ins_)).first->second;
}

std::vector<std::string> NamedLabels::number(const std::vector<std::string>& given) {
  std::vector<std::string> names;
  for (const auto& [name, number] : stand_ins_) names.push_back(name);
  const ClassList classes = ClassList::sorted(std::move(names), given);
  labels_.resize(stand_ins_.size());
  for (const auto& [name, number] : stand_ins_)
    labels_[kFirstStandIn - number] = classes.label_of(name);
  return classes.names();
}

std::int64_t NamedLabels::label_of(std::int64_t stand_in) const {
  const bool is_one = stand_in <= kFirstStandIn && stand_in > kFirstStandIn - std::ssize(labels_);
  return is_one ? labels_[kFirstStandIn - stand_in] : stand_in;
}

void Findings::add_root(const std::string& folder) {
  const auto root = store.local_path(folder);
  if (root && std::count(dataset.roots.begin(), dataset.roots.end(), *root) == 0)
    dataset.roots.push_back(*root);
}

void Findings::ignore(const std::string& kind, std::size_t count) {
  dataset.ignored += count;
  if (count > 0) ignored_by_kind[kind] += count;
}

void Findings::note(const std::string& text) {
  if (!text.empty() && std::count(dataset.notes.begin(), dataset.notes.end(), text) == 0)
    dataset.notes.push_back(text);
}

bool Findings::takes_all_splits() const {
  return options.split.empty() ? options.every_split : options.split == kAllSplits;
}

std::string Findings::wanted_split(const std::string& usual) const {
  return options.split.empty() ? usual : options.split;
}

void Findings::take_split(const std::string& split, std::vector<std::string> others) {
  has_taken_split = true;
  if (others.empty()) return;
  if (options.split.empty()) {
    note(fmt::format("The split {} is read, and not {}; {} chooses.", quoted_name(split),
                     quoted_names(others), option_name("split", "--split")));
  }
  if (!dataset.split.empty()) return;
  dataset.split = split;
  dataset.other_splits = std::move(others);
}

void Findings::number_labels() {
  if (named_labels->empty()) return;
  dataset.classes = named_labels->number(options.classes);
  note(note_on_similar_names(dataset.classes));
  note(note_on_numbered_names(dataset.classes));
  for (std::size_t file = 0; file < images.size(); ++file)
    images.set_label(file, named_labels->label_of(images.label(file)));
  for (const std::string& parent : class_parents) {
    for (const std::string& name : dataset.classes) dataset.class_folders.push_back(parent + name);
  }
}

void Findings::open_images() {
  dataset.files = images.size();
  const ImageFileReader::Namer namer = namer_of(std::move(renamings));
  Attachments files = attachments_of(*this, namer);
  auto add_columns = [all = std::move(columns)](std::size_t file, const FieldChoice& wanted,
                                                Bytes image, Extras& extras) {
    for (const auto& add : all) add(file, wanted, image, extras);
  };
  const auto reader = std::make_shared<ImageFileReader>(std::move(images), std::move(add_columns),
                                                        namer, options.store, options.limits);
  reader->attach(std::move(files.by_image), std::move(files.mask_fields));
  dataset.reader = reader;
}

std::string plain_path(const std::string& path) {
  return path.find("./") == std::string::npos && path.find("//") == std::string::npos
             ? path
             : std::filesystem::path(path).lexically_normal().string();
}

}  // namespace feedbench
