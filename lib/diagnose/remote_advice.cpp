
#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/evidence.h"
#include "feedbench/diagnose/diagnose.h"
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
  const auto found = std::find_if(
      result.probes.begin(), result.probes.end(),
      [&](const Probe& probe) { return result.capabilities_of(probe.mount).takes_writes; });
  return found != result.probes.end() ? &*found : nullptr;
}

}  // namespace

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
  advice.recipe.figures["upload"] = true;
  advice.conditions = {{"in-store"}};
  if (const double needed = rate * bytes_per_image; needed > probe.bytes_per_s) {
    advice.conditions.push_back({"link-carries", {{"bytes_per_s", needed}}});
    advice.needs["bytes_per_s"] = needed;
  }
  return advice;
}

void advise_on_remote_data(const Result& result, const Pass& base, AdviceList& list) {
  const Pass* decoding = diagnostic_of(result, base, PassRole::decode_only);
  const Pass* reading = diagnostic_of(result, base, PassRole::io_only);
  const Probe* probe = result.probe_of(base.mount);
  if (decoding == nullptr || reading == nullptr || probe == nullptr || !result.data) return;
  const Format& format = format_to_pack_in(result);
  const Statement how = result.data->is_grouped()
                            ? Statement{"download"}
                            : Statement{"prepare", {{"to", "OUT"}, {"format", format.name}}};
  // `prepare` finds its own depth, as the deeper pass has.
  const Pass* deeper = diagnostic_of(result, base, PassRole::deeper);
  const double fetching =
      std::max(reading->images_per_s(), deeper != nullptr ? deeper->images_per_s() : 0);
  const Conversion copy{.distinct_images = result.data->samples,
                        .bytes_per_image = result.data->mean_bytes,
                        .seconds_per_image = ratio(1, fetching)};

  if (result.data->format == name_of(DatasetFormat::files) &&
      copy.bytes_per_image < kStreamChunkBytes) {
    const Advice packed = advice_of({advice_step(ChangeKind::pack, {{"format", format.title}})},
                                    LoaderKind::feedbench, how, decoding->images_per_s(), false);
    list.add(packed_in_store(packed, *probe, copy.bytes_per_image), &copy);
  }

  const Probe* disk = local_probe_of(result);
  double rate = decoding->images_per_s();
  if (disk != nullptr && fits_in_memory(result) != true)
    rate = std::min(rate, ratio(disk->bytes_per_s, copy.bytes_per_image));
  const AdviceStep move =
      advice_step(ChangeKind::move,
                  {{"from_store", true}, {"mount", disk != nullptr ? disk->mount : Figure()}});
  list.add(advice_of({move}, LoaderKind::feedbench, how, rate, false), &copy);
}

}  // namespace feedbench
