#include "watch/hook_events.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "feedbench/host/processes.h"
#include "feedbench/result/kinds.h"

namespace feedbench {
namespace {

constexpr std::size_t kMostSpans = 8192;
constexpr int kMostLoaderNumbers = 4096;
constexpr std::size_t kMostWorkerIds = 4096;
// These stay single, since start-up is looked for among them.
constexpr std::size_t kUnmergedSpans = 256;
// Memory is still growing if the second half of a worker's life brought this share of its growth.
constexpr double kLateGrowthShare = 0.25;

// Keeps memory flat over days: neighbours are joined, and totals lose nothing.
void merge_neighbours(std::vector<BatchSpan>& spans) {
  double batches = 0;
  for (const BatchSpan& span : spans) batches += span.batches;
  const double most_batches = 4 * batches / kMostSpans;
  std::size_t last = kUnmergedSpans;
  for (std::size_t i = last + 1; i < spans.size(); ++i) {
    if (spans[last].batches + spans[i].batches > most_batches) {
      spans[++last] = spans[i];
    } else {
      spans[last].absorb(spans[i]);
    }
  }
  spans.resize(last + 1);
}

}  // namespace

void BatchSpan::absorb(const BatchSpan& next) {
  for (const auto total : {&BatchSpan::wait_seconds, &BatchSpan::step_seconds, &BatchSpan::steps,
                           &BatchSpan::loop_cpu_seconds, &BatchSpan::batches, &BatchSpan::images,
                           &BatchSpan::epoch_starts, &BatchSpan::epoch_start_seconds})
    this->*total += next.*total;
  end = next.end;
}

void MemoryTrend::add(double bytes) {
  constexpr std::size_t kMostLooks = 64;
  if (count_++ % stride_ == 0) looks_.emplace_back();
  looks_.back() = bytes;
  if (looks_.size() <= kMostLooks) return;
  for (std::size_t i = 1; i <= kMostLooks / 2; ++i) looks_[i] = looks_[2 * i];
  looks_.resize(kMostLooks / 2 + 1);
  stride_ *= 2;
}

double MemoryTrend::lasting_growth() const {
  const double growth = latest() - looks_.front();
  return growth > 0 && latest() - looks_[looks_.size() / 2] >= kLateGrowthShare * growth ? growth
                                                                                         : 0;
}

class HookEvents::Event {
 public:
  explicit Event(nlohmann::json json) : json_(std::move(json)) {}

  template <class Value>
  Value get(const char* key) const {
    return json_.at(key).get<Value>();
  }

  template <class Value>
  std::optional<Value> find(const char* key) const {
    const auto found = json_.find(key);
    if (found == json_.end() || found->is_null()) return std::nullopt;
    return found->get<Value>();
  }

  const nlohmann::json& at(const char* key) const { return json_.at(key); }
  int pid() const { return get<int>("pid"); }

 private:
  nlohmann::json json_;
};

void HookEvents::add(std::string_view line) {
  static const std::map<std::string, void (HookEvents::*)(const Event&)> handlers = {
      {"loader", &HookEvents::add_loader},   {"workers", &HookEvents::add_workers},
      {"batches", &HookEvents::add_batches}, {"fetches", &HookEvents::add_fetches},
      {"stages", &HookEvents::add_stages},   {"surprise", &HookEvents::add_surprise}};
  try {
    const Event event(nlohmann::json::parse(line));
    if (event.get<int>("version") != kVersion) throw std::out_of_range("another version");
    (this->*handlers.at(event.get<std::string>("kind")))(event);
  } catch (const std::exception&) {
    surprises_.insert("Some of the hook's reports could not be read, and were left out.");
  }
}

LoaderLog* HookEvents::loader_of(const Event& event) {
  if (const auto number = event.find<int>("loader")) {
    const auto found = by_number_.find({event.pid(), *number});
    return found != by_number_.end() ? found->second : nullptr;
  }
  const auto found = by_worker_.find(event.pid());
  return found != by_worker_.end() ? found->second : nullptr;
}

LoaderTraits HookEvents::traits_of(const Event& traits) {
  const auto flag = [&](const char* key) { return traits.find<bool>(key).value_or(false); };
  return {
      .framework = traits.get<std::string>("framework"),
      .container = traits.find<std::string>("container").value_or(""),
      .is_hand_written = flag("is_hand_written"),
      .most_workers = traits.find<int>("most_workers"),
      .may_repeat = flag("may_repeat"),
      .has_generator = flag("has_generator"),
      .follows_epochs = flag("follows_epochs"),
      .may_speed_up = flag("may_speed_up"),
      .stacks_plainly = flag("stacks_plainly"),
      .serial_maps =
          traits.find<std::vector<std::string>>("serial_maps").value_or(std::vector<std::string>()),
      .prefetches = flag("prefetches")};
}

void HookEvents::add_samples(const Event& samples, LoaderLog& log) {
  FetchTotals& totals = log.fetches;
  totals.rescaled_side = std::max(totals.rescaled_side, samples.get<int>("side"));
  totals.profiled_images += samples.get<double>("images");
  totals.crops |= samples.get<bool>("crops");
  totals.depends_on_size |= samples.get<bool>("depends_on_size");
  LoaderTraits& traits = log.facts.traits;
  traits.turns_upright |= samples.get<bool>("turns_upright");
  traits.has_masks |= samples.get<bool>("has_masks");
  traits.has_boxes |= samples.get<bool>("has_boxes");
  if (traits.chunk.empty()) traits.chunk = samples.get<std::vector<int>>("chunk");
  if (!traits.container.empty()) return;
  if (samples.get<bool>("opens_files")) traits.container = name_of(Container::files);
  if (!traits.chunk.empty()) traits.container = name_of(Container::hdf5);
}

void HookEvents::add_loader(const Event& event) {
  Training facts{
      .loader = name_of(event.get<bool>("ours") ? LoaderKind::feedbench : LoaderKind::users),
      .dataset = event.get<std::string>("dataset"),
      .line = event.get<std::string>("line"),
      .versions = event.get<std::map<std::string, std::string>>("versions"),
      .batch = event.find<int>("batch").value_or(0),
      .workers = event.get<int>("workers"),
      .prefetch = event.find<int>("prefetch").value_or(0),
      .persistent_workers = event.find<bool>("persistent").value_or(false),
      .samples = event.find<std::uint64_t>("samples"),
      .shm_bytes = event.find<double>("shm_bytes")};
  if (const auto traits = event.find<nlohmann::json>("traits"))
    facts.traits = traits_of(Event(*traits));
  if (const auto list = event.find<std::string>("visible_gpus")) visible_gpus_.insert(*list);
  const bool shuffled = event.get<bool>("shuffled");
  const std::string key =
      fmt::format("{} {} {} {} {} {} {}", event.pid(), facts.line, facts.dataset,
                  facts.samples.value_or(0), facts.batch, facts.workers, shuffled);
  LoaderLog& log =
      loaders_.try_emplace(key, LoaderLog{facts, event.find<int>("rank"), shuffled}).first->second;
  const int number = event.get<int>("loader");
  by_number_[{event.pid(), number}] = &log;
  // A program may make its loaders anew for every epoch.
  if (const auto old = by_number_.find({event.pid(), number - kMostLoaderNumbers});
      old != by_number_.end())
    by_number_.erase(old);
}

void HookEvents::add_workers(const Event& event) {
  LoaderLog* log = loader_of(event);
  if (log == nullptr) return;
  const auto pids = event.get<std::set<int>>("pids");
  std::erase_if(log->worker_memory, [&](const auto& worker) {
    if (pids.contains(worker.first)) return false;
    log->growth_bytes = std::max(log->growth_bytes, worker.second.lasting_growth());
    return true;
  });
  if (by_worker_.size() > kMostWorkerIds)
    std::erase_if(by_worker_, [](const auto& worker) { return !is_process_alive(worker.first); });
  for (const int pid : pids)
    has_new_workers_ = std::exchange(by_worker_[pid], log) != log || has_new_workers_;
}

void HookEvents::add_batches(const Event& event) {
  LoaderLog* log = loader_of(event);
  if (log == nullptr) return;
  std::vector<BatchSpan>& spans =
      event.get<bool>("gradients") ? log->with_gradients : log->without_gradients;
  for (const nlohmann::json& row : event.at("rows")) {
    BatchSpan span{.end = row.at(0), .wait_seconds = row.at(1), .images = row.at(3)};
    if (!row.at(2).is_null())
      span.step_seconds = row.at(2), span.steps = 1, span.loop_cpu_seconds = row.at(5);
    if (row.at(4).get<bool>()) span.epoch_starts = 1, span.epoch_start_seconds = span.wait_seconds;
    spans.push_back(span);
  }
  if (spans.size() > kMostSpans) merge_neighbours(spans);
  log->facts.batch_bytes = std::max(log->facts.batch_bytes, event.get<double>("batch_bytes"));
  log->facts.uses_gpu = event.get<bool>("uses_gpu");
  log->resident_bytes = std::max(log->resident_bytes, event.get<double>("resident_bytes"));
}

void HookEvents::add_fetches(const Event& event) {
  LoaderLog* log = loader_of(event);
  if (log == nullptr) return;
  FetchTotals& totals = log->fetches;
  totals.images += event.get<double>("images");
  totals.seconds += event.get<double>("seconds");
  totals.cpu_seconds += event.get<double>("cpu_seconds");
  totals.process_cpu_seconds += event.find<double>("process_cpu_seconds").value_or(0);
  totals.cpus.merge(event.find<std::set<int>>("cpus").value_or(std::set<int>()));
  totals.threads = std::max(totals.threads, event.find<int>("threads").value_or(0));
  if (const auto pool = event.find<std::string>("thread_pool"))
    log->facts.traits.thread_pool = *pool;
  if (const auto samples = event.find<nlohmann::json>("samples"))
    add_samples(Event(*samples), *log);
  if (auto costs = event.find<std::map<std::string, double>>("speedup_costs")) {
    totals.speedup_costs.jpeg_ms += 1e3 * (*costs)["jpeg"];
    totals.speedup_costs.pillow_ms += 1e3 * (*costs)["pillow"];
    totals.speedup_costs.blur_ms += 1e3 * (*costs)["blur"];
    totals.to_tensor_steps.merge(event.get<std::set<std::string>>("to_tensor_steps"));
  }
  if (const auto bytes = event.find<double>("private_bytes"))
    log->worker_memory[event.pid()].add(*bytes);
  const auto steps =
      event.find<nlohmann::json::object_t>("steps").value_or(nlohmann::json::object_t());
  for (const auto& [name, json] : steps) {
    const Event step(json);
    StepTotals& sum = totals.steps[name];
    sum.seconds += step.get<double>("seconds");
    sum.cpu_seconds += step.get<double>("cpu_seconds");
    sum.queued_seconds += step.get<double>("queued_seconds");
    sum.events += step.find<double>("events").value_or(0);
    sum.calls += step.get<double>("calls");
    sum.input.shorter_side += step.get<double>("shorter_in");
    sum.input.pixels += step.get<double>("pixels_in");
    sum.output.shorter_side += step.get<double>("shorter_out");
    sum.output.pixels += step.get<double>("pixels_out");
    sum.changes_form = sum.changes_form || step.get<bool>("changes_form");
  }
}

void HookEvents::add_stages(const Event& event) {
  LoaderLog* log = loader_of(event);
  const auto images = event.get<double>("images");
  if (log == nullptr || images <= 0) return;
  for (const auto& [name, seconds] : event.get<std::map<std::string, double>>("seconds"))
    log->stage_seconds[name] = seconds / images;
}

void HookEvents::add_surprise(const Event& event) {
  surprises_.insert(fmt::format("The hook stepped aside in one process, after {} in {}.",
                                event.get<std::string>("error"), event.get<std::string>("where")));
}

}  // namespace feedbench
