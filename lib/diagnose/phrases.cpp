#include "diagnose/phrases.h"

namespace feedbench {

const std::map<std::string_view, std::string_view>& phrases() {
  // clang-format off
  static const std::map<std::string_view, std::string_view> table = {
    // Shared by several.
    {"cpus", ", CPUs {cpu_share:%} busy."},
    {"each-rank", "[ on each rank{several_ranks:?}]"},
    {"whose", "your loader{users_loader:?}|feedbench's loader"},
    {"reading-alone", "[; reading alone ran at {io_only_images_per_s} images/s]"},
    {"others", "[, {others_share:%} of that by other programs]"},
    {"storage", "disk{storage:=disk}|NFS{storage:=nfs}|the store's{storage:=store}|the mount's"},
    {"sleepers", "the loader waits for reads {reading_share:%} of its time|{asleep} threads wait "
        "for storage on average|the program has {in_flight} reads in flight on average"},
    {"itself", "Limited by feedbench itself"},

    // The rules.
    {"no-images", "The limit is unclear: the pass delivered no image. Run 'feedbench check' on "
        "the data."},
    {"too-brief", "The limit is unclear: [training{training:?}|the program] ran too briefly to "
        "judge. Watch it for 10 s or more."},
    {"consumer-fed", "Its loader keeps up, and the step of {step_ms} ms is the limit{@cpus}|"
        "[Your{users_loader:?}|feedbench's] loader keeps up: the accelerator is {busy:%} busy, "
        "and the CPUs {cpu_share:%}."},
    {"gpus-fed", "The loader keeps up: no GPU of the program waits{@cpus}"},
    {"outside-fed", "The loader keeps up: [the loop waits for data {waiting_share:%} of the time|"
        "all its workers rest {resting_share:%} of the time, with their batches made]{@cpus}"},
    {"slow-epoch-starts", "Most of the waiting is for workers to start."},
    {"decoders-full", "{@cpus-full}"},
    {"metadata-waits", "Limited by opening and listing files: {asleep} threads wait for storage "
        "on average, {in_metadata} of them in open, stat or close{@cpus}"},
    {"store-throttles", "Limited by the store, which throttles: it took {accepted_per_s} "
        "requests/s, and refused {refused_share:%} of those sent{@cpus}"},
    {"iops-ceiling", "Limited by {@storage} [requests/s{storage:=store}|IOPS]: {used} of "
        "{ceiling} used{@others}{@cpus}"},
    {"bandwidth-ceiling", "Limited by {@storage} bandwidth: {used:B}/s of {ceiling:B}/s "
        "used{@others}{@cpus}"},
    {"fetcher-full", "{@itself}: a thread that fetches is {busy:%} busy, and the decode threads "
        "wait for it{@cpus}"},
    {"lock-full", "{@itself}: its {threads:d} decode threads wait for their shared lock "
        "{lock_wait_share:%} of the time{@cpus}"},
    {"depth-helps", "Limited by latency: each read takes {read_ms} ms and only {in_flight} are "
        "in flight; a depth of {depth:d} measured {images_per_s} images/s."},
    {"workers-help", "Limited by latency: the loader mostly waits, and {workers:d} workers "
        "measured {images_per_s} images/s{@cpus}"},
    {"opens-ceiling", "Limited by opening files: {used} of {ceiling} opens/s used, at any "
        "depth{@cpus}"},
    {"mount-has-room", "Limited by latency: [{workers:d} workers wait for one read each, and the "
        "mount takes {knee_depth:d} at once|{@sleepers}, while the mount is only {mount_share:%} "
        "used]{@cpus}"},
    {"mount-scales", "Limited by latency: {@sleepers}, and the mount served more at once to the "
        "probe{@cpus}"},
    {"reader-sleeps", "Limited by the reader's own I/O: the decode threads sleep in its supply "
        "{share:%} of their time{@cpus}"},
    {"parsers-full", "{@itself}: one thread unpacks each shard, and the shards are so few or "
        "large that the others wait{@cpus}"},
    {"too-few-groups", "Limited by the CPU: one thread decodes each keyframe group, and the "
        "groups are so few or long that {threads:d} threads were only {working:%} busy."},
    {"cpus-full", "Limited by a CPU quota of {quota} CPUs: {cpu_share:%} of it "
        "used{@reading-alone}.|Limited by the CPU: {threads:d} decode thread{threads:s} "
        "{working:%} busy{@reading-alone}.|Its one CPU is full.{full_cpus:=1}|Both CPUs are "
        "full.{full_cpus:=2}|All {full_cpus:d} CPUs are full.|Limited by the CPU: {cpus_busy} of "
        "{usable_cpus} CPUs busy[, and {queued} more threads waiting for one]."},
    {"page-cache-ceiling", "Limited by the bandwidth through the page cache: {used:B}/s, where the "
        "probe read {ceiling:B}/s into ordinary pages and {direct:B}/s into huge ones{@cpus}"},
    {"store-has-room", "Limited by latency: each read takes {read_ms} ms and {in_flight} are in "
        "flight, and the store has room{@cpus}"},
    {"storage-limit-unknown", "[Storage is the limit, but which of its limits is "
        "unclear{is_storage:?}|The limit is unclear]: {@sleepers}[, and the mount is "
        "{mount_share:%} used]{@cpus} Run 'feedbench run' on the data."},
    {"serial-map", "The map of {step} works on one image at a time{@cpus}"},
    {"workers-wait-elsewhere", "Limited by waiting in {step}: the loader sleeps {share:%} of its "
        "time, and not for its files{@cpus}"},
    {"no-workers", "The loader has no workers, so the loop makes each batch itself{@cpus}"},
    {"workers-pinned", "The workers fill the CPUs that they may run on{@cpus}"},
    {"workers-queued", "The workers wait for a CPU {share:%} of their time: [other programs "
        "keep {other_cpus:1} of the CPUs busy|the program has more threads than there are CPUs]."},
    {"neighbours", "The CPUs are full: the program gets {cpus_busy:1} of them, and other programs "
        "{other_cpus:1}."},
    {"outside-starved", "Limited by the CPU time of [its {workers:d} worker{workers:s}, which never "
        "get ahead of the loop|the loop, which has no workers and makes each batch itself]{@cpus}"},
    {"outside-waits", "The limit is unclear: the loader does not get ahead of the loop, and waits "
        "for something other than storage or a CPU{@cpus}"},
    {"workers-full", "Limited by the CPU time of its {workers:d} worker{workers:s}{@cpus}"},
    {"loop-waits", "The limit is unclear: [the workers are only {busy:%} busy. The time may go "
        "to the sampler, to handing batches over or to pinning them, or a few batches may be "
        "very slow.|tf.data waits for something other than storage or a CPU{framework:=tf.data}"
        "{@cpus}|the loader's work could not be timed{@cpus} Workers that started before the "
        "watching did cannot be seen into.]"},
    {"readers-never-sleep", "Limited by the CPU: the {threads} threads that read files hardly "
        "ever sleep{@cpus}"},
    {"reads-hidden", "The limit is unclear: the reads and files of another user's process cannot "
        "be seen{@cpus} Watch it as that user, or as root."},
    {"nothing-read", "The limit is unclear: the program read almost nothing{@cpus}"},
    {"cpus-shared", "The limit is unclear: {queued} threads wait for a CPU on average, though "
        "the program keeps only {cpu_share:%} of them busy. Watch it with no other program "
        "running."},
    {"gpu-waits", "The limit is unclear: a GPU waits, though no thread waits for storage or for "
        "a CPU{@cpus}"},
    {"waits-for-neither", "The limit is unclear: its threads wait neither for storage nor for a "
        "CPU{@cpus} From outside, a training step looks like a wait for input from a pipe or a "
        "socket. 'feedbench watch -- python train.py' sees inside a DataLoader or tf.data, and so "
        "does --pid with py-spy on the PATH."},
    {"trials-only", "The limit is unclear: the CPUs had room. 'feedbench watch' shows what the "
        "workers wait for."},
    {"read-from-memory", "The limit is unclear: the bytes came from memory, and the CPUs were "
        "not full either."},
    {"warm-pass", "The limit is unclear: a warm pass says nothing about storage. Run with "
        "[cold=True{users_loader:?}|--cache cold]."},
    {"several-mounts", "The limit is unclear: the data lies on several mounts, and the CPUs had "
        "room. Run on each mount's part alone."},
    {"mount-shared", "The limit is unclear: other programs used the mount, so its ceilings are "
        "unknown. Run again when it is quiet."},
    {"short-pass", "The limit is unclear: the pass was too short to judge storage. Run on more "
        "data, or with more [batches{users_loader:?}|--seconds]."},
    {"not-probed", "The limit is unclear: the CPUs had room, and the mount was not probed. Run "
        "[with the data's path and probe=True{users_loader:?}|without --no-probe]."},
    {"probe-cached", "The limit is unclear: a cache answered the probe, so the mount's ceilings "
        "are unknown."},
    {"ceiling-moved", "The limit is unclear: the mount's ceiling moved from {iops} to "
        "{iops_after} IOPS during the run, as when burst credit ends. Run "
        "again[{users_loader:?}| with --sustain 60]."},
    {"probe-too-high", "The limit is unclear: the data's files are much slower than those that "
        "the probe wrote, so the ceilings for the data are unknown{@cpus}"},
    {"no-limit-reached", "The limit is unclear: {iops_share:%} of the IOPS and "
        "{bandwidth_share:%} of the bandwidth were used{@cpus} [Run for longer on a quiet "
        "machine.{users_loader:?}|Run with more --seconds on a quiet machine, or look at "
        "--trace.]"},

    // A pass's warnings.
    {"cpus-disturbed", "Other programs, or the hypervisor, used the CPUs meanwhile."},
    {"device-disturbed", "Other programs used the device meanwhile."},
    {"cache-unseen", "Nothing here shows what an object store has cached, so its passes are "
        "never called cold."},
    {"requests-repeated", "Requests failed, and were sent again."},
    {"first-burst", "The pass was too short to meet the mount's cap: a throttle lets a first "
        "burst through."},
    {"cold-unproven", "The kernel's counters cannot show whether this mount was read cold."},
    {"not-evicted", "Eviction did not empty the cache: the files are in memory, mapped, or links "
        "to each other."},

    // The rest of the verdict on passes.
    {"tiny-pass", "A pass of {images:d} images is too small for an epoch's time or for advice: "
        "run with more --seconds or --samples."},
    {"undecoded-rate", "That is {images_per_s} samples/s for {@whose}, without decoding."},
    {"feeds-yardstick", "At {images_per_s} images/s {@whose} feeds [{h100s:%} of one "
        "H100{h100s:<1}|{h100s:1} H100s] on ResNet-50."},
    {"feeds-step", "At {images_per_s} images/s {@whose} feeds {busy:%} of [{accelerator}|a step "
        "of {step_ms} ms]: 20 iterations take {seconds:t} with the data layer and "
        "{seconds_alone:t} without.[ That includes the {first_seconds:t} that a pass waits for its "
        "first batch.]"},
    {"group-cost", "Keyframes are {interval} frames apart, and {decoded_per_image:1} frames were "
        "decoded for each one delivered."},
    {"with-masks", "Each image comes with its mask, and the figures include reading and decoding it."},
    {"chunk-cost", "{samples:d} samples are stored together, so a loader that picks them at random, "
        "as with [h5py{format:=hdf5}|NumPy], reads and unpacks {samples:d} times each one's size. "
        "feedbench's uses all that it reads, and mixes them in memory. 'feedbench prepare DATA OUT "
        "--format {format}' makes an uncompressed copy in which each is read alone."},
    {"images", "[about {estimated:?}]{images} images"},
    {"epoch", "An epoch of {@images} takes {seconds:t}[, and so do later ones: each fetches the "
        "{bytes:B} again{later:=fetched}|, and so do later ones: its {bytes:B} do not fit in "
        "memory{later:=cold}| once its {bytes:B} are in memory, where they fit{later:=same}|; "
        "its {bytes:B} fit in memory, so later ones can take {later_seconds:t}]."},
    {"epochs-are-cold", "But {@images} take {bytes:B}, which does not fit in memory, so every "
        "epoch reads from storage: [at the {images_per_s} images/s of a cold pass, it takes up "
        "to {seconds:t}|a cold run shows how long that takes]."},
    {"epoch-requests", "An epoch sends {requests} requests, and listing sent {list_requests}[: "
        "{dollars:$} and at most {list_dollars:$}, at the list price of {prices}, without data "
        "transfer]."},
    {"label-files", "A YOLO loader also opens a label file per image[, which takes {seconds:t} "
        "more at this mount's {files_per_s} files/s]: once if it caches them, as Ultralytics "
        "does, or else in every epoch."},
    {"latency", "latency was {latency_ms_p50} ms (p99 {latency_ms_p99} ms)"},
    {"streams", "With {streams:d} streams at {fps} fps, {late_frames:d} of {frames:d} frames "
        "were late, and {@latency}; the machine holds {held:d} such streams."},
    {"cameras", "With feedbench's decoding, this machine [keeps up{keeps_up:?}|does not keep up] "
        "with {streams:d} camera{streams:s} at {fps:d} fps[ at batch {batch:d}]: {late_frames} "
        "of {frames} frames were late, and {@latency}."},
    {"frame-times", "On average a frame spends {thread_wait_ms:1} ms waiting for a thread, "
        "{decode_ms:1} decoding[, {resize_ms:1} resizing, {detector_wait_ms:1} waiting for the "
        "detector and {step_ms:1} in its step| and {resize_ms:1} resizing]."},
    {"cameras-held", "The number of such cameras that it holds is {parts}."},
    {"held-at-batch", "{held:d}[ at batch {batch:d}] (limited by [the "
        "detector{limit:=accelerator}|decoding])"},
    {"pytorch", "A usual PyTorch loader, at best and without augmentation, gives {images_per_s} "
        "images/s on {workers:d} worker{workers:s}, [which is enough for the "
        "step{limit:=accelerator}|limited by the CPU{limit:=cpu}[: it would need {needs_cpus:d} "
        "CPUs to keep up]|limited by the latency of its reads{limit:=latency}|with a limit that "
        "is unclear{limit:=unclear}|limited by the mount: more workers would not help]."},
    {"try-watch", "Your own loader may be several times slower: 'feedbench watch -- python "
        "train.py' measures it."},
    {"advice", "{change}: [measured{measured:?}|predicted] {images_per_s} images/s[ with "
        "feedbench's loader{loader:=feedbench}], {speedup:1} times as fast[ as "
        "that{loader:=pytorch}][, and {fed_share:%} of what the accelerators take]."},

    // The verdict on the storage alone.
    {"fed", "[at least {at_least:?}][{fed:2}{fed:<10}|{fed}]"},
    {"wanted", "[{accelerator}|the step][ on each of {ranks:d} ranks]"},
    {"delivered", "[delivered{measured:?}|has ceilings that allow] {bytes_per_s:B}/s"},
    {"storage-alone", "The storage [passes{passes:?}|was not seen to pass{at_least:?}|does not "
        "pass]: {mount} alone feeds {@fed} accelerators, and {accelerators:d} [is"
        "{accelerators:=1}|are] asked for. To feed {@wanted} takes {needs_bytes_per_s:B}/s and "
        "{needs_iops} IOPS, and it {@delivered}"
        "[{at_least:?}|, limited by its [IOPS{limit:=iops}|bandwidth{limit:=bandwidth}|rate of "
        "opens{limit:=metadata}|latency]]."},
    {"storage-unknown", "Whether the storage alone would feed the accelerators is unknown: it was "
        "neither read cold nor probed."},
    {"storage-feeds", "The storage {@delivered}, which feeds [at least {at_least:?}]{parts}."},
    {"fed-of-kind", "{@fed} {kind}"},
    {"cpus-decode", "The {cpus} CPUs alone decode for {@fed} accelerators with feedbench's loader: "
        "{accelerators:d} would take about {needs_cpus} CPUs."},
    {"cpus-read", "Nothing was decoded. Only reading for {accelerators:d} accelerator"
        "{accelerators:s} takes about {needs_cpus} CPUs, and there are {cpus}."},
    {"best-mount", "Of the {mounts:d} mounts, {mount} is the best: it {@delivered}[, and none "
        "passes{passing:=0}|, and only it passes{passing:=1}|, and {passing:d} of them pass]."},
    {"checkpoint", "[A checkpoint of {bytes:B}{is_whole:?}|The time limit cut a checkpoint short. "
        "Its first {bytes:B}] took {seconds:t}, at {bytes_per_s:B}/s. Meanwhile the loader gave "
        "{images_per_s} images/s instead of {images_per_s_before}, and so lost {lost_seconds:t}."},

    // The rest of the verdict on a watched program.
    {"waiting", "[Rank {rank:d}, which waits most of {ranks:d},|Training] waited for data "
        "{waiting_share:%} of the time[, in which the GPU worked on what was queued{gpu_works_on:?}]: "
        "{images_per_s} images/s[ in all{several_ranks:?}][, with "
        "hardly any work between batches{no_step:?}|, where the step could take {demand}]."},
    {"outside-waiting", "The loop waits for data [{from_stacks:?}|at least ]{waiting_share:%} of the "
        "time."},
    {"costliest-functions", "Making batches is mostly {parts}."},
    {"function-share", "{name} ({share:%})"},
    {"gpu-shared", "Another program uses its GPU too, so that GPU's load says nothing of this one."},
    {"gpu-busy", "[The GPU{gpus:=1}|The least busy of {gpus:d} GPUs] was {busy:%} busy[, so look "
        "at the loop's own code{loop_is_slow:?}]."},
    {"costliest-steps", "Per image in [feedbench's loader{loader:=feedbench}|your DataLoader]: "
        "{parts:,}."},
    {"step-time", "[decoding{step:=decode}|reading{step:=read}|{step}] [{ms:2}{ms:<1}|{ms:1}][ "
        "ms{is_first:?}]"},
    {"first-epoch", "Its data fits in memory, so after a first epoch the page cache may serve it."},
    {"pinned", "The workers are pinned to {worker_cpus:d} of the {cpus} CPUs: look for "
        "OMP_PROC_BIND, KMP_AFFINITY, taskset or a launcher's binding."},
    {"worker-threads", "Each worker runs {each:d} threads of its own, {threads:d} in all on "
        "{cpus} CPUs: [take out the torch.set_num_threads that the workers run{pool:=torch}|call "
        "cv2.setNumThreads(0) before making the loader{pool:=opencv}|start the program with "
        "OMP_NUM_THREADS=1, for NumPy's]."},
    {"epoch-stall", "Each epoch starts with a stall of {seconds:t}, which is {share:%} of the "
        "time."},
    {"small-shm", "/dev/shm has only {shm_bytes:B}, and the workers' batches can take {bytes:B} "
        "of it; a full one ends in a bus error. With Docker, give --shm-size."},
    {"memory-grows", "A worker's own memory grew by {bytes:B}, and was still growing: keep the "
        "data set's lists in NumPy arrays, and look for a cache in it."},
    {"to-do-that", "To do that: {how}.[ {effect}]"},
    {"largest-gain", "No fix to the loader can give more than {speedup:1} times."},
    {"no-gain", "No change to the loader that is known to keep the training as it is would "
        "clearly gain."},
    {"look-inside", "Advice needs a look inside its loader, which 'feedbench watch -- python train.py' "
        "has for PyTorch and tf.data. 'feedbench run' on its data measures what each fix can give."},

    // A step of advice, by its ChangeKind; and the conditions of advice.
    {"change.reader", "use the {reader} reader"},
    {"change.resize", "try smaller copies of the images{untried:?}|[encode the videos again, "
        "resized{encodes:?}|resize the images and masks{masks:?}|resize] to [a shorter side of "
        "{shorter:d}|{size}][ (if no label or crop is given in pixels){hand_written:?}]"},
    {"change.pack", "pack into {format} shards"},
    {"change.memory", "hold [the decoded pixels {pixels:?}]in memory[ ({bytes:B})]"},
    {"change.move", "copy the data to [{mount}|a local disk] first{from_store:?}|move to {mount}"},
    {"change.depth", "keep {depth:d} reads in flight{@each-rank} (--engine {engine} --depth "
        "{depth:d})"},
    {"change.cores", "decode on all {cpus} CPUs (--threads {threads:d}{@each-rank}){are_idle:?}|"
        "raise the CPU quota from {instead_of} to {cpus} CPUs{is_quota:?}|get {cpus} CPUs "
        "instead of {instead_of}"},
    {"change.disk", "get a disk with {iops} IOPS and {bytes_per_s:B}/s"},
    {"change.read-ahead", "raise NFS read-ahead from {instead_of:d} to {kib:d} KiB, for loaders "
        "that read in small pieces"},
    {"change.workers", "use {workers:d} worker{workers:s}[ instead of "
        "{instead_of:d}]{@each-rank}[ (if the data set splits its samples among "
        "them){may_repeat:?}]"},
    {"change.persistent-workers", "keep the workers from epoch to epoch[ (if nothing changes the "
        "data set between epochs){may_change:?}]"},
    {"change.affinity", "let the workers run on all {cpus} CPUs"},
    {"change.prefetch", "prefetch {batches:d} batches per worker"},
    {"change.decoder", "decode with feedbench.Decoder"},
    {"change.speedup", "run it under feedbench speedup[ --approximate{approximate:?}|, which gives "
        "the very same batches]"},
    {"change.loader", "switch to feedbench's loader"},
    {"change.extract", "extract the frames"},
    {"change.keyframes", "put a keyframe every {interval:d} frames"},
    {"change.rechunk", "store one image in each HDF5 chunk instead of {instead_of:d}"},
    {"change.parallel-map", "map several images at once"},
    {"splits-samples", ", if the data set splits its samples among the workers"},
    {"seeds-workers", ", if a worker_init_fn seeds the data set's own random generator"},
    {"gpu-takes", ", if the GPU can take more"},
    {"in-store", " in the store"},
    {"link-carries", ", if its link carries {bytes_per_s:B}/s"},
    {"mount-delivers", ", if the mount can deliver {bytes_per_s:B}/s"},

    // What advice does to the training.
    {"smaller-copies", "The model then sees images that were shrunk twice and saved as RGB JPEGs, so "
        "a small crop has less detail.[ PNG masks keep their values.{masks:?}][ Copies of images "
        "that were no JPEGs have .jpg added to their names.{hand_written:?}| Their members are "
        "named .jpg.{container:=tar}]"},
    {"smaller-decodes", "The model then sees images that were shrunk twice, so a small crop has less "
        "detail."},
    {"wider-mosaics", "Mosaics then mix images from the whole set, and not only recent ones."},
    {"reduced-scale", "Large JPEGs are then decoded at a reduced scale, so pixels differ a little."},
    {"shard-order", "The images then come in another random order, mixed from the shards."},

    // How to apply advice: "how.RECIPE.FRAMEWORK", or for any framework "how.RECIPE".
    {"upload", "[, and upload OUT{upload:?}]"},
    {"how.prepare", "feedbench prepare DATA {to} --format {format}[ --shorter {shorter:d}| "
        "--size {size} --fit {fit}][ --keyframes {keyframes:d}| --frame-step "
        "{frame_step:d}]{@upload}"},
    {"how.copy", "cp -r DATA {to}{@upload}"},
    {"how.download", "aws s3 sync DATA OUT, or the like"},
    {"how.disk", "copy DATA there, and check the disk with feedbench probe DIR"},
    {"how.read-ahead", "as root: echo {kib:d} > /sys/class/bdi/$(mountpoint -d "
        "MOUNT)/read_ahead_kb"},
    {"how.tried", "{code}"},
    {"how.reader.feedbench", "give that reader to feedbench::Loader"},
    {"how.pixels.feedbench", "in C++, fill a MemoryReader from a Loader with Recoding::pixels"},
    {"how.depth.feedbench", "feedbench.Loader(DATA, engine=\"{engine}\", depth={depth:d})"},
    {"how.cores.feedbench", "feedbench.Loader(DATA, threads={threads:d})"},
    {"how.cores.dataloader", "on such a machine, {@how.workers.dataloader}"},
    {"how.cores.tf.data", "on such a machine, give each map num_parallel_calls=tf.data.AUTOTUNE"},
    {"how.workers.dataloader", "[TrainingArguments(..., dataloader_num_workers{framework:=trainer}|"
        "model.train(..., workers{framework:=ultralytics}|{@maker}(..., num_workers]={workers:d})"},
    {"how.persistent-workers.dataloader", "[TrainingArguments(..., dataloader_{framework:=trainer}|"
        "{@maker}(..., ]persistent_workers=True)"},
    {"how.prefetch.dataloader", "[TrainingArguments(..., dataloader_{framework:=trainer}|"
        "{@maker}(..., ]prefetch_factor={batches:d})"},
    {"maker", "create_loader{framework:=timm}|WebLoader{framework:=webdataset}|DataLoader"},
    {"how.affinity.dataloader", "DataLoader(..., worker_init_fn=lambda _: "
        "os.sched_setaffinity(0, range(os.cpu_count()))){framework:=dataloader}|start the program "
        "without OMP_PROC_BIND, KMP_AFFINITY, taskset or a launcher's binding"},
    {"how.memory.dataloader", "model.train(..., cache=\"ram\")"},
    {"how.keep-in-memory", "load_dataset(..., keep_in_memory=True), or the same in load_from_disk"},
    {"how.rechunk", "h5repack -l ARRAY:CHUNK={shape} DATA OUT, where ARRAY is the images' name in "
        "the file, and train from OUT"},
    {"how.parallel-map", "map(..., num_parallel_calls=[{calls:d}|tf.data.AUTOTUNE]) for {maps}"
        "[{prefetches:?}|, and prefetch(tf.data.AUTOTUNE) at the end]"},
    {"how.resize.dataloader", "feedbench prepare DATA OUT --format [tar{container:=tar}|resized] "
        "--shorter {shorter:d}[{upright:?}| --no-orient], and train from [OUT/shard-*.tar"
        "{container:=tar}|OUT/data.yaml, with your YAML file as DATA{container:=yolo}|OUT, with the "
        "folder that holds both images and masks as DATA{masks:?}|OUT]"},
    {"how.pack.dataloader", "feedbench prepare DATA OUT --format tar, and then "
        "DataLoader(feedbench.Dataset(\"OUT\", transform, size={largest:d}, fit=\"shorter\", "
        "upright=False), {batch:d}, num_workers={workers:d})"},
    {"how.decoder.dataloader", "ImageFolder(..., loader=feedbench.Decoder({shorter:d}, "
        "fit=\"shorter\", upright=False))"},
    {"how.loader.dataloader", "feedbench.Loader(DATA, batch_size={batch:d}, [transform=YOUR_COMPOSE"
        "{augments:?}|size=({size}), fit=\"{fit}\"{@crop-share}])"},
    {"crop-share", "[, crop_share={crop_share:d}]"},
    {"how.speedup", "feedbench speedup[ --approximate{approximate:?}] -- YOUR COMMAND, or "
        "feedbench.speedup.install([approximate=True{approximate:?}]) before the loop; its Python "
        "needs the feedbench package"},
    {"how.tune.dataloader", "feedbench.tune(dataloader) measures them"},
  };
  // clang-format on
  return table;
}

}  // namespace feedbench
