#include "report/content.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/readers/format.h"
#include "feedbench/result/json.h"

namespace feedbench {
namespace {

std::string count_of(std::uint64_t count) { return format_count(static_cast<double>(count)); }

std::string describe_data(const DataShape& data) {
  // Both come from a sample.
  const std::string shape = fmt::format(
      "about {}{} each", format_bytes(data.mean_bytes),
      data.mean_megapixels ? fmt::format(" and {} megapixels", format_count(*data.mean_megapixels))
                           : "");
  if (data.synthetic)
    return fmt::format(
        "synthetic {}{}, {}",
        data.is_grouped()      ? "frames"
        : data.mean_megapixels ? "images"
                               : "samples of noise",
        data.format == name_of(DatasetFormat::files) ? "" : " in " + data.format + " files", shape);
  if (data.is_grouped()) {
    return fmt::format("{} frames{}{} of {} video{}, {}", count_of(data.samples),
                       data.frame_step > 1 ? fmt::format(" (one in {})", data.frame_step) : "",
                       data.clip > 1 ? fmt::format(" in clips of {}", data.clip) : "",
                       count_of(data.files), data.files == 1 ? "" : "s", shape);
  }
  const std::string container = data.format == name_of(DatasetFormat::files) ? "image files"
                                : data.files == 0
                                    ? "samples"
                                    : fmt::format("samples in {} {} shard{}", count_of(data.files),
                                                  data.format, data.files == 1 ? "" : "s");
  return fmt::format("{}{} {}, {}", data.samples_estimated ? "about " : "", count_of(data.samples),
                     container, shape);
}

std::string describe_mount(const Mount& mount) {
  std::string text = mount.type;
  if (mount.nfs)
    text += fmt::format(", version {}, rsize {}, nconnect {}", mount.nfs->version, mount.nfs->rsize,
                        mount.nfs->nconnect);
  if (!mount.device_model.empty()) text += ", " + mount.device_model;
  if (mount.read_ahead_kb) text += fmt::format(", read-ahead {} KiB", *mount.read_ahead_kb);
  if (!mount.point.empty()) text += fmt::format(", {} on {}", mount.source, mount.point);
  return text;
}

std::vector<std::string> footnotes(const Result& result, const std::vector<Case>& cases) {
  std::vector<std::string> notes;
  const auto any = [&](auto test) { return std::any_of(cases.begin(), cases.end(), test); };
  if (result.workload && !result.workload->name.empty())
    notes.push_back(
        fmt::format("The workload {} has {}.", result.workload->name, result.workload->source));
  if (any([](const Case& row) { return row.typical().is_short(); }))
    notes.emplace_back(
        "short: under 1 s or 8 batches, so start-up weighs more than in a real epoch.");
  if (any([](const Case& row) { return row.is_noisy(); }))
    notes.emplace_back("!: noisy; the repetitions differ by more than 10%.");
  std::vector<std::string> repeated;
  for (const Conversion& made : result.conversions) {
    if (made.images > made.distinct_images)
      repeated.push_back(fmt::format("the {} reader's {} copies are of {} different images",
                                     made.reader, count_of(made.images),
                                     count_of(made.distinct_images)));
  }
  if (!repeated.empty())
    notes.push_back(fmt::format("Copies repeat images, each time as separately stored bytes: {}.",
                                fmt::join(repeated, "; ")));
  if (result.data && result.data->is_grouped()) {
    if (result.settings.shuffle_buffer == 0 && result.cameras.empty() &&
        result.data->shuffle_run > 1.5 * static_cast<double>(result.data->clip))
      notes.emplace_back(
          "The shuffle is coarse: it draws from a few keyframe groups at a time, each in order. "
          "--shuffle-buffer draws at random, which decodes more frames.");
  } else if (result.data && result.data->shuffle_run > 1.5) {
    const std::uint64_t buffer = result.settings.shuffle_buffer;
    notes.push_back(fmt::format(
        "The shuffle of these passes moves runs of about {} records{}.",
        format_count(std::round(result.data->shuffle_run)),
        buffer > 0 ? fmt::format(", then mixes them in a buffer of {}", count_of(buffer))
                   : ". For training, the loader then mixes them in a buffer"));
  }
  std::map<std::string, std::set<std::string>> readers_by_warning;
  for (const Case& row : cases) {
    for (const std::string& warning : row.typical().warnings)
      readers_by_warning[warning].insert(row.typical().reader);
  }
  for (const auto& [warning, readers] : readers_by_warning)
    notes.push_back(fmt::format("Warning ({}): {}", fmt::join(readers, ", "), warning));
  notes.insert(notes.end(), result.notes.begin(), result.notes.end());
  return notes;
}

Section loading_section(const Result& result, const std::vector<Case>& cases) {
  const Pass& first = cases[0].typical();
  Section section{"Time per batch"};
  std::string work = fmt::format("Decoder {}, engine {}, {} thread{}", first.decoder, first.engine,
                                 first.threads_used, first.threads_used == 1 ? "" : "s");
  if (first.is_users_loader()) work = "The user's own loader";
  if (first.ranks.size() > 1) work += fmt::format(" over {} ranks", first.ranks.size());
  if (first.decodes() && !result.settings.size.empty() &&
      !(result.data && result.data->are_arrays_as_stored()))
    work += fmt::format(", to {} {}", result.settings.size, result.settings.dtype);
  section.paragraphs = {
      result.data ? fmt::format("Data: {}. {}.", describe_data(*result.data), work) : work + "."};

  const bool mounts = has_several_mounts(result);
  const bool accelerator = first.accelerator_utilization.has_value();
  Table& table = section.table;
  table.columns = {{"reader"},       {"batch", true}, {"ms/batch", true}, {"images/s", true},
                   {"spread", true}, {"cache"},       {"limit"}};
  if (accelerator) table.columns.insert(table.columns.begin() + 5, {"GPU", true});
  const bool video = first.frames_decoded.has_value();
  if (video) table.columns.insert(table.columns.begin() + 5, {"decoded", true});
  if (mounts) table.columns.insert(table.columns.begin() + 1, {"mount"});
  std::vector<Case> rows = cases;
  const Pass* pytorch = result.diagnostic(PassRole::pytorch, first.reader, first.mount);
  if (pytorch != nullptr) rows.push_back({{pytorch}});
  double longest = 0;
  for (const Case& row : rows) longest = std::max(longest, row.typical().batch_ms());
  for (const Case& row : rows) {
    const Pass& pass = row.typical();
    std::vector<std::string> cells = {&pass == pytorch ? pass.role : pass.reader,
                                      std::to_string(pass.batch),
                                      format_count(pass.batch_ms()),
                                      format_count(pass.images_per_s()),
                                      spread_of(row.spread()) + (row.is_noisy() ? "!" : ""),
                                      row.cache() + (pass.is_short() ? ", short" : ""),
                                      pass.bottleneck};
    if (accelerator)
      cells.insert(cells.begin() + 5, or_dash(pass.accelerator_busy ? pass.accelerator_busy
                                                                    : pass.accelerator_utilization,
                                              format_percent));
    if (video)
      cells.insert(cells.begin() + 5,
                   pass.frames_decoded ? format_count(pass.frames_decoded_per_image()) : "-");
    if (mounts) cells.insert(cells.begin() + 1, pass.mount);
    table.rows.push_back(std::move(cells));
    table.bars.push_back(ratio(pass.batch_ms(), longest));
  }
  section.items = footnotes(result, cases);
  if (video)
    section.items.insert(section.items.begin(), "decoded: frames decoded for each one delivered.");
  if (pytorch != nullptr) {
    section.items.insert(
        section.items.begin(),
        fmt::format(
            "pytorch: a usual PyTorch loader on {} at its best, with blocking reads and a full "
            "decode, but no Python, augmentation or step. The other rows are feedbench's loader.",
            first.reader));
  }
  if (first.ranks.size() > 1) {
    const auto [slowest, fastest] = std::minmax_element(
        first.ranks.begin(), first.ranks.end(),
        [](const auto& a, const auto& b) { return a.images_per_s < b.images_per_s; });
    section.items.push_back(fmt::format(
        "In the first row, rank {} was the slowest at {} images/s, and rank {} the fastest at {}.",
        slowest->rank, format_count(slowest->images_per_s), fastest->rank,
        format_count(fastest->images_per_s)));
  }
  return section;
}

// Advice in older results names no loader.
Section advice_section(const Result& result, std::optional<LoaderKind> loader) {
  Section section{
      loader == LoaderKind::feedbench ? "What to change with feedbench's loader, best first"
      : loader == LoaderKind::pytorch ? "What to change with a usual PyTorch loader, best first"
                                      : "What to change, best first"};
  for (const Advice& advice : result.advice) {
    if (find_named<LoaderKind>(advice.loader) != loader) continue;
    std::string text = advice.change;
    if (advice.images_per_s) {
      text += fmt::format(": {} images/s {}, {:.1f}x", format_count(*advice.images_per_s),
                          advice.measured ? "measured" : "predicted", advice.speedup.value_or(0));
    }
    if (advice.fed_share)
      text += fmt::format(", {} of what the accelerators take", format_percent(*advice.fed_share));
    if (advice.conversion_seconds && advice.conversion_bytes && advice.pays_after_epochs) {
      text += fmt::format("; takes {} and {}, pays after {:.1f} epochs",
                          format_seconds(*advice.conversion_seconds),
                          format_bytes(*advice.conversion_bytes), *advice.pays_after_epochs);
    }
    section.items.push_back(text + "." + (advice.effect.empty() ? "" : " " + advice.effect) +
                            (advice.how.empty() ? "" : " How: " + advice.how));
  }
  return section;
}

Section problems_section(const Result& result) {
  constexpr std::size_t kShown = 5;
  const auto skipped = std::count_if(result.problems.begin(), result.problems.end(),
                                     [](const Problem& problem) { return problem.skipped; });
  Section section{fmt::format("Bad samples met: {} skipped, {} with a warning", skipped,
                              std::ssize(result.problems) - skipped)};
  for (std::size_t i = 0; i < std::min(result.problems.size(), kShown); ++i)
    section.items.push_back(describe(result.problems[i]));
  if (result.problems.size() > kShown)
    section.items.emplace_back("'feedbench check' names them all.");
  return section;
}

Section stages_section(const Result& result, const Pass& pass) {
  Section section{fmt::format("Where the time goes: {}, batch {}", pass.reader, pass.batch),
                  {"Stages overlap, so their shares do not add up."}};
  if (result.data && result.data->list_seconds > 0)
    section.paragraphs[0] += fmt::format(" Listing took {}, before the passes.",
                                         format_seconds(result.data->list_seconds));
  section.table.columns = {
      {"stage"}, {"count", true}, {"p50 ms", true}, {"p99 ms", true}, {"busy", true}};
  for (const std::string_view name : kStageNames) {
    const Stage which = *find_named<Stage>(name);
    const Histogram& stage = pass.stage(which);
    if (stage.count == 0) continue;
    section.table.rows.push_back(
        {name_of(which), count_of(stage.count), format_count(stage.percentile_ms(0.5)),
         format_count(stage.percentile_ms(0.99)), format_percent(pass.busy(which))});
  }
  return section;
}

Section evidence_section(const std::vector<Case>& cases) {
  Section section{"Evidence"};
  section.table.columns = {{"reader"},      {"mount"},          {"images", true},
                           {"s", true},     {"first ms", true}, {"CPU ms", true},
                           {"reads", true}, {"IOPS", true},     {"MB/s", true}};
  section.paragraphs = {
      "CPU time and storage's reads are per image. IOPS and MB/s are shares of the ceilings."};
  for (const Case& row : cases) {
    const Pass& pass = row.typical();
    if (pass.batch != cases[0].typical().batch) continue;
    const auto per_image = [&](double count) { return format_count(ratio(count, pass.images)); };
    section.table.rows.push_back(
        {pass.reader, pass.mount, count_of(pass.images), format_count(pass.seconds),
         format_count(pass.first_batch_ms), format_count(pass.cpu_ms_per_image()),
         or_dash(pass.storage_operations, per_image), or_dash(pass.iops_share, format_percent),
         or_dash(pass.bandwidth_share, format_percent)});
    if (pass.requests) {
      section.items.push_back(fmt::format(
          "{} on {}: {} requests, with {} retries and {} refused; depth {}.", pass.reader,
          pass.mount, format_count(*pass.requests), or_dash(pass.retries, format_count),
          or_dash(pass.refusals, format_count), pass.depth));
    }
    if (!pass.nfs_round_trip_ms) continue;
    std::vector<std::string> calls;
    for (const auto& [kind, count] : pass.nfs_rpcs) {
      if (ratio(count, pass.images) >= 0.005) calls.push_back(per_image(count) + " " + kind);
    }
    section.items.push_back(
        fmt::format("{} on {}: round trip {} ms; calls per image: {}.", pass.reader, pass.mount,
                    format_count(*pass.nfs_round_trip_ms), fmt::join(calls, ", ")));
  }
  return section;
}

Section facts_section(const Result& result) {
  Section section{"Machine, data and settings"};
  for (const Fact& fact : facts_of(result))
    section.items.push_back(fmt::format("{}: {}", fact.name, fact.value));
  for (const Mount& mount : result.mounts)
    section.items.push_back(fmt::format("Options of {}: {}", mount.label, mount.options));
  return section;
}

Section method_section(const Result& result) {
  Section section{"Method"};
  if (!result.passes.empty()) {
    section.paragraphs = {
        "Each row is the median of its passes, with their standard deviation. A pass is timed from "
        "before its first read to its last batch. "
        "It is cold only if the kernel's counters show that storage delivered the bytes. That "
        "means cold in this machine's page cache: "
        "a server, a hypervisor or cached names may still be warm."};
  }
  section.paragraphs.push_back(fmt::format("Measured by feedbench {} on {}.{}", result.version,
                                           result.date.substr(0, 10),
                                           result.command.empty() ? "" : " To repeat it:"));
  section.code = result.command;
  return section;
}

}  // namespace

std::string spread_of(std::optional<double> spread) {
  return spread ? "±" + format_percent(*spread) : "-";
}

bool has_several_mounts(const Result& result) {
  std::set<std::string> mounts;
  for (const Pass& pass : result.passes) mounts.insert(pass.mount);
  mounts.erase(kMemoryMount);
  return mounts.size() > 1;
}

std::vector<Fact> facts_of(const Result& result) {
  const Machine& machine = result.machine;
  std::vector<std::string> libraries;
  for (const auto& [name, version] : machine.libraries)
    libraries.push_back(fmt::format("{} {}", name, version));
  std::vector<Fact> facts = {
      {"Host", machine.host_name == kHiddenHost ? "" : machine.host_name},
      {"Cloud", machine.cloud},
      {"CPU", machine.cpu},
      {"SIMD", machine.simd},
      {"Usable CPUs", fmt::format("{} of {}", format_count(machine.usable_cpus), machine.cpus)},
      {"Usable memory", format_bytes(machine.usable_memory_bytes)},
      {"Kernel", machine.kernel},
      {"Build", fmt::format("feedbench {}, {}", result.version, machine.build_type)},
      {"Libraries", fmt::format("{}", fmt::join(libraries, ", "))}};
  for (std::size_t i = 0; i < result.mounts.size(); ++i) {
    facts.push_back(
        {fmt::format("Mount {}", i + 1),
         fmt::format("{} ({})", result.mounts[i].label, describe_mount(result.mounts[i]))});
  }
  for (std::size_t i = 0; i < result.probes.size(); ++i)
    facts.push_back({fmt::format("Probe {}", i + 1),
                     fmt::format("engine {}, {}", result.probes[i].engine,
                                 result.probes[i].threads == 1
                                     ? "1 thread"
                                     : fmt::format("{} threads", result.probes[i].threads))});
  const auto work = [](const char* name, const std::string& value) {
    return Fact{name, value, value};
  };
  if (result.data) {
    facts.push_back(work("Data", describe_data(*result.data)));
    facts.back().is_sampled = true;
  }
  const Settings& settings = result.settings;
  if (!settings.size.empty())
    facts.push_back(
        work("Output",
             fmt::format("{} {}{}{} {} {}", settings.size, settings.fit,
                         settings.crop_share < 1 ? fmt::format(" of {}", settings.crop_share) : "",
                         settings.augment.empty() ? "" : " " + settings.augment, settings.dtype,
                         settings.layout)));
  if (const std::vector<Case> cases = cases_of(result); !cases.empty()) {
    const Pass& pass = cases[0].typical();
    facts.insert(
        facts.end(),
        {{"Decoder", pass.decoder, pass.decodes() ? "" : pass.decoder},
         {"Engine", fmt::format("{}, depth {}", pass.engine, pass.depth)},
         {"Threads", std::to_string(pass.threads_used)},
         {"Cache", settings.cache},
         {"Ranks", settings.ranks > 1 ? std::to_string(settings.ranks) : ""},
         work("Step", pass.step_ms ? format_count(*pass.step_ms) + " ms" : ""),
         {"Shuffle buffer", settings.shuffle_buffer > 0 ? count_of(settings.shuffle_buffer) : ""}});
  }
  std::erase_if(facts, [](const auto& fact) { return fact.value.empty(); });
  return facts;
}

Document document_of(const Result& result) {
  Document document{"feedbench report", result.verdict.sentences};
  const std::vector<Case> cases = cases_of(result);
  if (!cases.empty()) document.sections.push_back(loading_section(result, cases));
  if (!result.cameras.empty()) document.sections.push_back(cameras_section(result.cameras));
  if (result.watched) document.sections = watched_sections(result, *result.watched);
  std::ranges::move(storage_sections(result), std::back_inserter(document.sections));
  if (cases.empty() && !result.watched && !document.sections.empty()) {
    std::vector<std::string>& items = document.sections.back().items;
    items.insert(items.end(), result.notes.begin(), result.notes.end());
  }
  if (!result.problems.empty()) document.sections.push_back(problems_section(result));
  for (const auto loader : std::initializer_list<std::optional<LoaderKind>>{
           std::nullopt, LoaderKind::users, LoaderKind::feedbench, LoaderKind::pytorch}) {
    if (Section advice = advice_section(result, loader); !advice.items.empty())
      document.sections.push_back(std::move(advice));
  }
  if (!cases.empty())
    document.details = {stages_section(result, cases[0].typical()), evidence_section(cases)};
  for (const Probe& probe : result.probes)
    (cases.empty() && !result.watched ? document.sections : document.details)
        .push_back(sweep_section(probe));
  document.details.push_back(facts_section(result));
  document.details.push_back(method_section(result));
  if (result.workload && (result.workload->data || result.workload->settings.only_probe)) {
    document.details.push_back({.title = "The workload",
                                .paragraphs = {"It holds no name and no pixel. Without the "
                                               "report's JSON, save this as report.json:"},
                                .code = to_json_text(*result.workload),
                                .language = "json"});
    document.twin_command = "feedbench run --workload report.json";
  }
  return document;
}

}  // namespace feedbench
