#include <filesystem>

#include <unistd.h>
#include "feedbench/core/cgroup.h"
#include "feedbench/host/counters.h"
#include "feedbench/host/machine.h"
#include "feedbench/host/processes.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("an overlay has the disk of the layer with the file, or else its cgroup's counters",
          "[host]") {
  const Folder root;
  root.write("proc/self/mountinfo",
             "1 0 8:0 / /upper rw - ext4 /dev/sda rw\n2 0 8:16 / /lower rw - ext4 /dev/sdb rw\n"
             "3 0 0:40 / /both rw - overlay none rw,lowerdir=/lower/a\\040b,upperdir=/upper/u\n"
             "4 0 0:41 / /hidden rw - overlay none rw,lowerdir=/host/l,upperdir=/host/u\n"
             "5 0 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  root.write("proc/self/cgroup", "0::/\n");
  for (const char* file : {"lower/a b/old.jpg", "upper/u/new.jpg", "sys/dev/block/8:0/stat",
                           "sys/dev/block/8:16/stat"})
    root.write(file, "");
  root.write(
      "sys/fs/cgroup/io.stat",
      "8:0 rbytes=5 wbytes=6 rios=7 wios=8\n253:0 rbytes=50 wbytes=60 rios=70 wios=80 dbytes=0\n");
  CHECK(find_mount("/both/old.jpg", root.path()).disk_stat.ends_with("8:16/stat"));
  CHECK(find_mount("/both/new.jpg", root.path()).device_number ==
        find_mount("/both", root.path()).device_number);
  CHECK(find_mount("/both", root.path()).disk_stat.ends_with("8:0/stat"));
  const DiskCounters counted =
      read_storage_counters(find_mount("/hidden/a.jpg", root.path())).disk.value();
  CHECK((counted.reads == 70 && counted.read_bytes == 50 && counted.written_bytes == 60 &&
         !counted.has_times));
}

TEST_CASE("a thread's time and a file's mount are found in gVisor's /proc", "[host]") {
  const Folder root;
  root.write("proc/7/task/8/stat", "8 (a b) R 1 1 1 0 0 0 0 0 0 0 150 50 0 0\n");
  CHECK(ThreadInfo(7, 8, root.path()).schedule().running_seconds ==
        200.0 / static_cast<double>(sysconf(_SC_CLK_TCK)));

  root.write("proc/7/mountinfo",
             "1 0 0:1 / / rw - 9p none rw\n2 1 0:2 / /my\\040data rw - 9p none rw\n3 1 0:3 / /my "
             "rw - 9p none rw\n");
  root.write("proc/7/fdinfo/3", "flags:\t0100000\n");
  std::filesystem::create_directories(root.path() + "/proc/7/fd");
  std::filesystem::create_symlink("/my data/a.jpg", root.path() + "/proc/7/fd/3");
  const std::vector<OpenFile> files = open_files_of(7, root.path());
  CHECK((files.size() == 1 && files[0].mount_id == 2));
}

TEST_CASE("cgroup limits come from the lowest ancestor, in v1 and v2", "[host]") {
  const Folder root;
  if (GENERATE(1, 2) == 2) {
    root.write("proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    root.write("proc/self/cgroup", "0::/job/step\n");
    root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
    root.write("sys/fs/cgroup/job/cpu.stat", "nr_throttled 20\nthrottled_usec 90000000\n");
    root.write(GENERATE("sys/fs/cgroup/job/step/memory.max", "sys/fs/cgroup/job/step/memory.high"),
               "1000000\n");
    root.write("sys/fs/cgroup/job/memory.max", "max\n");
    root.write("sys/fs/cgroup/job/step/memory.current", "900000\n");
    root.write("sys/fs/cgroup/job/step/memory.stat", "file 9\nactive_file 20\ninactive_file 3\n");
  } else {
    root.write("proc/self/mountinfo",
               "30 1 0:26 /docker/a /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n31 1 "
               "0:27 /docker/a /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
    root.write("proc/self/cgroup",
               "5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    root.write("sys/fs/cgroup/cpu/cpu.stat", "nr_throttled 40\nthrottled_time 90000000000\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "900000\n");
    root.write("sys/fs/cgroup/memory/memory.stat",
               "active_file 9\ntotal_active_file 20\ntotal_inactive_file 3\n");
  }
  root.write("proc/meminfo", "MemTotal:  8000 kB\n");
  const Machine machine = describe_machine(root.path());
  CHECK(machine.usable_cpus == 0.5);
  CHECK(machine.memory_bytes == 8192000);
  CHECK(machine.usable_memory_bytes == 1000000);
  CHECK(Cgroup(root.path()).throttled_seconds() == 2);
  CHECK(Cgroup(root.path()).spare_memory_bytes() == 100023);
}

TEST_CASE("the cloud is recognised from DMI files", "[host]") {
  const Folder root;
  root.write("sys/class/dmi/id/sys_vendor", "Microsoft Corporation\n");
  CHECK(describe_machine(root.path()).cloud.empty());
  root.write("sys/class/dmi/id/chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77\n");
  CHECK(describe_machine(root.path()).cloud == "Azure");
}

TEST_CASE("mounts are found by their longest point, with their facts and counters", "[host]") {
  const Folder root;
  root.write("proc/self/mountinfo",
             "1 0 8:1 / / rw,relatime - ext4 /dev/sda1 rw\n"
             "2 1 0:50 / /my\\040data ro shared:5 - nfs4 files:/export "
             "ro,vers=4.1,rsize=65536,nconnect=4\n"
             "3 1 0:51 / /blob rw - fuse blobfuse2 rw\n4 1 0:52 / /tank rw - zfs tank rw\n5 1 7:0 "
             "/ /loop rw - ext4 /dev/loop0 rw\n");
  root.write("sys/class/bdi/0:50/read_ahead_kb", "128\n");
  root.write("sys/devices/sda/device/model", "Virtual Disk    \n");
  root.write("sys/devices/sda/sda1/partition", "1\n");
  root.write("sys/devices/sda/sda1/stat", "10 2 80 5 1 0 16 3 0 9 9\n");
  root.write("sys/devices/loop0/loop/dio", "0\n");
  std::filesystem::create_directories(root.path("sys/dev/block"));
  std::filesystem::create_symlink("../../devices/sda/sda1", root.path("sys/dev/block/8:1"));
  std::filesystem::create_symlink("../../devices/loop0", root.path("sys/dev/block/7:0"));
  root.write(
      "proc/self/mountstats",
      "device /dev/sda1 mounted on / with fstype ext4\ndevice files:/export mounted on "
      "/my\\040data with fstype nfs4 statvers=1.1\n"
      "\tbytes:\t1 2 3 4 5000 6 7 8\n\txprt:\ttcp 1 2 3 4 5 6 7 8 9\n\tper-op statistics\n\t READ: "
      "10 10 0 1 1 0 200 210 0\n\t OPEN: 1 1 0 1 1 0 20 20\n\tOPEN_NOATTR: 9 9 0 1 1 0 180 180\n");

  const MountInfo disk = find_mount("/my data2/x", root.path());
  CHECK(disk.backing == Backing::device);
  CHECK(disk.facts.device_model == "Virtual Disk");
  CHECK(read_storage_counters(disk).disk.value().read_bytes == 80 * 512);

  const MountInfo nfs = find_mount("/my data/x", root.path());
  CHECK(nfs.facts.nfs.value().version == "4.1");
  CHECK(nfs.facts.nfs.value().nconnect == 4);
  CHECK(nfs.facts.read_ahead_kb == 128);
  const NfsCounters counters = read_storage_counters(nfs, root.path()).nfs.value();
  CHECK(counters.server_bytes == 5000);
  CHECK(counters.calls == std::map<std::string, double>{{"OPEN", 10}, {"READ", 10}});
  CHECK(counters.round_trip_ms == 400);

  CHECK(find_mount("/blob", root.path()).facts.type == "fuse.blobfuse2");
  for (const char* path : {"/blob", "/tank", "/loop"})
    CHECK(find_mount(path, root.path()).backing == Backing::opaque);
  std::vector<MountInfo> known;
  CHECK(std::vector{label_mount(disk, known), label_mount(nfs, known),
                    label_mount(find_mount("/loop", root.path()), known),
                    label_mount(disk, known)} ==
        std::vector<std::string>{"ext4-1", "nfs-1", "ext4-2", "ext4-1"});
}

TEST_CASE("a pass is cold only on evidence", "[host]") {
  CHECK(judge_cache(Backing::device, 100, {}, 100).label == "cold");
  CHECK(judge_cache(Backing::device, 50, {}, 100).label == "mixed");
  CHECK(judge_cache(Backing::device, 0, {}, 100).label == "warm");
  CHECK(judge_cache(Backing::device, std::nullopt, {}, 100).label == "unproven");
  CHECK(judge_cache(Backing::device, 100, {DiskCounters{1, 1}}, 100).label == "warm");
  CHECK(judge_cache(Backing::device, 0, {DiskCounters{}}, 100).label == "warm");
  // The device's counters are dead.
  CHECK(judge_cache(Backing::device, 100, {DiskCounters{}}, 100).label == "cold");
  CHECK(judge_cache(Backing::opaque, 100, {}, 100).label == "unproven");
  CHECK(judge_cache(Backing::stacked, 0, {}, 100).label == "unproven");
  CHECK(judge_cache(Backing::memory, 100, {}, 100).label == "warm");
  CHECK(judge_cache(Backing::nfs, 0, {{}, NfsCounters{100}}, 100).label == "cold");
  CHECK(judge_cache(Backing::nfs, 10, {{}, NfsCounters{900}}, 100).label == "mixed");
}

}  // namespace feedbench::test
