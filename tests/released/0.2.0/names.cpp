// The C++ names that the docs of release 0.2.0 show outside its examples. It only has to build.

#include <feedbench/diagnose/thresholds.h>
#include <feedbench/loader/loader.h>
#include <feedbench/readers/dataset.h>

#include "released/0.2.0/toys.h"

using namespace feedbench;

bool has_picture(const Record& record) { return record.picture != nullptr; }

void add_sample(ShardWriter& writer, const Reader& reader, ChunkSource& source) {
  writer.add_with_extras("key", {}, 0, {});
  reader.open_stream(0, source);
}

std::uint64_t load(const std::string& path) {
  ShardOptions shards;
  shards.frame_step = shards.clip = 2;
  const Dataset data = open_dataset({path}, shards);
  LoaderOptions options;
  options.fields = {"boxes"};
  options.cache = Cache::memory;
  options.pin_memory = true;
  options.on_note = [](const std::string&) {};
  options.depth = 0;
  options.shuffle_buffer = data.suited_shuffle_buffer;
  Loader loader(data.reader->with_fields({}), options);
  PlanOptions share;
  share.equal_shares = true;
  share.worker = 0, share.workers = 2;
  Plan plan = loader.plan(share);
  plan.resume_after_batches = loader.batches_per_epoch(2);
  loader.start(plan);
  if (loader.engine().blocking || !loader.wait(std::chrono::seconds(1))) return 0;
  const Batch batch = loader.next().value();
  Extras extras = *batch.samples[0].extras;
  data.move_boxes(extras, batch.samples[0].decoded.frame);
  return plan.resume_at = batch.is_pinned ? batch.position() : 0;
}

int main() {}
