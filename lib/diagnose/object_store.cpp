#include "diagnose/object_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/advice_text.h"
#include "diagnose/evidence.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/diagnose/prices.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/loader/loader.h"
#include "feedbench/readers/format.h"

namespace feedbench {
namespace {

// The format of the run's copies if they are shards, or else the first that can be written.
const Format& format_to_pack_in(const Result& result) {
  std::vector<DatasetFormat> formats = shard_formats();
  std::erase_if(formats, [](DatasetFormat format) { return !format_of(format).make_writer; });
  for (const Conversion& made : result.conversions) {
    if (const auto format = find_format(made.reader); format && made.packed)
      return format_of(*format);
  }
  return format_of(formats.front());
}

// Null if none of this machine's was probed.
const Probe* local_probe_of(const Result& result) {
  const auto found =
      std::find_if(result.probes.begin(), result.probes.end(),
                   [&](const Probe& probe) { return !result.is_object_store(probe.mount); });
  return found != result.probes.end() ? &*found : nullptr;
}

}  // namespace

std::string format_dollars(double dollars) {
  constexpr double kCent = 0.01;
  return dollars < kCent ? "under $0.01" : fmt::format("${:.2f}", dollars);
}

void add_epoch_cost(const Result& result, const DataShape& data, const Pass& pass,
                    Verdict& verdict) {
  if (!pass.requests) return;
  const double requests = std::round(static_cast<double>(data.reads_per_epoch) *
                                     ratio(operations_of(pass), pass.files_opened));
  verdict.requests_per_epoch = requests;
  const double listing = data.list_requests.value_or(0);
  std::string sentence = fmt::format("An epoch sends {} requests, and listing sent {}",
                                     format_count(requests), format_count(listing));
  if (result.mount_of(pass.mount)->is_aws) {
    verdict.dollars_per_epoch = kS3Prices.dollars_for_gets(requests);
    sentence += fmt::format(": {} and at most {}, at the list price of {}, without data transfer",
                            format_dollars(*verdict.dollars_per_epoch),
                            format_dollars(std::max(kS3Prices.dollars_for_lists(listing), 0.01)),
                            kS3Prices.of);
  }
  verdict.sentences.push_back(sentence + ".");
}

Advice packed_in_store(Advice advice, const Probe& probe, double bytes_per_image) {
  // What is read ahead arrives once in about two first bytes' time.
  double bytes_per_s =
      ratio(LoaderOptions().read_ahead_bytes, 2 * probe.first_byte_ms.value_or(0) / 1e3);
  if (probe.reached_iops()) bytes_per_s = std::min(bytes_per_s, probe.iops * kStreamChunkBytes);
  if (!probe.bandwidth_is_lower_bound) bytes_per_s = std::min(bytes_per_s, probe.bytes_per_s);
  const double rate = std::min(threshold::kLeftByReceiving * advice.images_per_s.value_or(0),
                               ratio(bytes_per_s, bytes_per_image));
  advice.images_per_s = rate;
  advice.measured = false;
  advice.how += ", and upload OUT";
  advice.change += " in the store";
  if (const double needed = rate * bytes_per_image; needed > probe.bytes_per_s) {
    advice.change += fmt::format(", if its link carries {}/s", format_bytes(needed));
    advice.needs["bytes_per_s"] = needed;
  }
  return advice;
}

void advise_on_object_store(const Result& result, const Pass& base, AdviceList& list) {
  const Pass* decoding = diagnostic_of(result, base, PassRole::decode_only);
  const Pass* reading = diagnostic_of(result, base, PassRole::io_only);
  const Probe* probe = result.probe_of(base.mount);
  if (decoding == nullptr || reading == nullptr || probe == nullptr || !result.data) return;
  const Format& format = format_to_pack_in(result);
  const std::string how = result.data->is_video()
                              ? "aws s3 sync DATA OUT, or the like"
                              : fmt::format("feedbench prepare DATA OUT --format {}", format.name);
  // `prepare` finds its own depth, as the deeper pass has.
  const Pass* deeper = diagnostic_of(result, base, PassRole::deeper);
  const double fetching =
      std::max(reading->images_per_s(), deeper != nullptr ? deeper->images_per_s() : 0);
  const Conversion copy{.distinct_images = result.data->samples,
                        .bytes_per_image = result.data->mean_bytes,
                        .seconds_per_image = ratio(1, fetching)};

  if (result.data->format == name_of(DatasetFormat::files) &&
      copy.bytes_per_image < kStreamChunkBytes) {
    const Advice packed =
        advice_of({advice_step(ChangeKind::pack, fmt::format("pack into {} shards", format.title))},
                  LoaderKind::feedbench, how, decoding->images_per_s(), false);
    list.add(packed_in_store(packed, *probe, copy.bytes_per_image), &copy);
  }

  const Probe* disk = local_probe_of(result);
  double rate = decoding->images_per_s();
  if (disk != nullptr && fits_in_memory(result) != true)
    rate = std::min(rate, ratio(disk->bytes_per_s, copy.bytes_per_image));
  const std::string text =
      fmt::format("copy the data to {} first", disk != nullptr ? disk->mount : "a local disk");
  list.add(
      advice_of({advice_step(ChangeKind::move, text)}, LoaderKind::feedbench, how, rate, false),
      &copy);
}

}  // namespace feedbench
