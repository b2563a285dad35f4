#include "feedbench/host/machine.h"

#include <unistd.h>

#include <algorithm>

#include "feedbench/core/cgroup.h"
#include "feedbench/core/parallel.h"
#include "host/proc_text.h"

namespace feedbench {
namespace {

std::string cloud_vendor(const std::string& root) {
  const auto dmi = [&](const char* name) { return read_value(root + "/sys/class/dmi/id/" + name); };
  const std::string tag = dmi("chassis_asset_tag");
  std::string vendor = dmi("sys_vendor");
  const std::string product = dmi("product_name");
  if (tag == "7783-7084-3265-9085-8269-3286-77") return "Azure";
  if (tag == "OracleCloud.com") return "Oracle Cloud";
  if (vendor == "Amazon EC2") return "AWS " + product;
  if (read_value(root + "/sys/hypervisor/uuid").starts_with("ec2")) return "AWS";
  if (product == "Google Compute Engine") return "Google Cloud";
  if (product == "Alibaba Cloud ECS") return "Alibaba Cloud";
  if (product.starts_with("OpenStack")) return "OpenStack";
  return vendor == "Hetzner" || vendor == "Vultr" || vendor == "Scaleway" ? vendor : "";
}

double within_limit(const std::string& root, const char* meminfo_key) {
  double bytes = 1024 * number_after(read_value(root + "/proc/meminfo"), meminfo_key);
  if (bytes == 0 && root.empty())  // Without /proc.
    bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(bytes, Cgroup(root).memory_limit_bytes().value_or(bytes));
}

}  // namespace

Machine describe_machine(const std::string& root) {
  Machine machine;
  const std::string cpuinfo = read_value(root + "/proc/cpuinfo");
  machine.cpu = value_after(cpuinfo, "model name");
  if (machine.cpu.empty())
    machine.cpu = "CPU part " + std::string(value_after(cpuinfo, "CPU part"));
  for (const std::string_view line : split(cpuinfo, "\n"))
    machine.cpus += line.starts_with("processor") ? 1 : 0;
  machine.usable_cpus = usable_cpus(root.c_str());
  machine.memory_bytes = 1024 * number_after(read_value(root + "/proc/meminfo"), "MemTotal");
  machine.usable_memory_bytes = within_limit(root, "MemTotal");
  machine.host_name = read_value(root + "/proc/sys/kernel/hostname");
  machine.kernel = read_value(root + "/proc/sys/kernel/osrelease");
  machine.cloud = cloud_vendor(root);
  return machine;
}

std::string boot_id() { return read_value("/proc/sys/kernel/random/boot_id"); }

double usable_memory_bytes() { return within_limit("", "MemTotal"); }

double available_memory_bytes() { return within_limit("", "MemAvailable"); }

double spare_memory_bytes() {
  const double available = available_memory_bytes();
  return std::min(available, Cgroup().spare_memory_bytes().value_or(available));
}

}  // namespace feedbench
