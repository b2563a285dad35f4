// Stands in for libcuda.so.1, with MOCK_CUDA_GPUS devices, and is stricter than it. Its GPUs are as
// slow as can be: a queued copy reads its source only when somebody waits for it, or at
// `mock_run_queues`. MOCK_CUDA_PINS is how often pinning succeeds.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

constexpr int kOutOfMemory = 2;
constexpr int kNoDevice = 100;
constexpr int kNotReady = 600;

struct Copy {
  char* to;
  const char* from;
  std::size_t size;
};

struct Context {
  void run_until(std::size_t end) {
    for (; done < end; ++done) std::memcpy(queue[done].to, queue[done].from, queue[done].size);
  }

  int holders = 0;
  std::vector<Copy> queue;
  std::size_t done = 0;
};

struct Event {
  Context* context;
  std::size_t end = 0;
};

std::recursive_mutex mutex;
std::array<Context, 4> contexts;
thread_local std::vector<Context*> stack;
std::map<const char*, std::size_t> pinned;
int pins = 0;
int waits = 0;
int events = 0;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "mock CUDA: %s\n", rule);
  std::abort();
}

Context& current() {
  require(!stack.empty() && stack.back()->holders > 0, "the call needs a current context");
  return *stack.back();
}

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

bool is_started = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) {
  is_started = true;
  return setting("MOCK_CUDA_GPUS", 0) > 0 ? 0 : kNoDevice;
}
int mock_is_started() { return is_started ? 1 : 0; }
int cuDeviceGetCount(int* count) { return *count = setting("MOCK_CUDA_GPUS", 0), 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }

int cuGetErrorString(int error, const char** text) {
  *text = error == kNoDevice ? "no CUDA-capable device is detected" : "out of memory";
  return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* is_active) {
  return *is_active = contexts.at(device).holders > 0 ? 1 : 0, 0;
}
int cuDevicePrimaryCtxRetain(Context** context, int device) {
  return ++(*context = &contexts.at(device))->holders, 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) {
  return require(contexts.at(device).holders-- > 0, "a context was released too often"), 0;
}
int cuCtxGetCurrent(Context** context) {
  return *context = stack.empty() ? nullptr : stack.back(), 0;
}
int cuCtxPushCurrent_v2(Context* context) { return stack.push_back(context), 0; }
int cuCtxPopCurrent_v2(Context** context) { return *context = &current(), stack.pop_back(), 0; }

int cuCtxSynchronize() {
  const std::lock_guard lock(mutex);
  ++waits;
  return current().run_until(current().queue.size()), 0;
}

int cuMemHostRegister_v2(const char* block, std::size_t size, unsigned flags) {
  const std::lock_guard lock(mutex);
  current();
  if (pins >= setting("MOCK_CUDA_PINS", pins + 1)) return kOutOfMemory;
  require(flags == 1, "memory must be pinned for every context");
  for (const auto& [other, other_size] : pinned)
    require(block + size <= other || other + other_size <= block, "memory was pinned twice");
  pinned[block] = size;
  return ++pins, 0;
}

int cuMemHostUnregister(const char* block) {
  const std::lock_guard lock(mutex);
  current();
  require(pinned.contains(block), "memory that is not pinned was unpinned");
  for (const Context& context : contexts) {
    for (std::size_t i = context.done; i < context.queue.size(); ++i)
      require(context.queue[i].from != block, "memory was unpinned before its copy");
  }
  return pinned.erase(block), 0;
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
  return *event = new Event{&current()}, ++events, 0;
}
int cuEventDestroy_v2(Event* event) { return delete event, --events, 0; }
int cuEventQuery(const Event* event) { return event->context->done >= event->end ? 0 : kNotReady; }

int cuEventSynchronize(const Event* event) {
  const std::lock_guard lock(mutex);
  ++waits;
  return event->context->run_until(event->end), 0;
}

#if CUDA_VERSION >= 12050
int cuCtxRecordEvent(const Context* context, Event* event) {
  require(context == event->context, "an event belongs to one context");
  return event->end = context->queue.size(), 0;
}
#endif

/// As on a stream of the program's own. Returns whether the source is pinned; if not, it is read at
/// once, as the driver does.
int mock_copy_async(int device, char* to, const char* from, std::size_t size) {
  const std::lock_guard lock(mutex);
  Context& context = contexts.at(device);
  context.holders += context.queue.empty() ? 1 : 0;
  const bool is_pinned = pinned.contains(from) && pinned[from] >= size;
  if (!is_pinned) std::memcpy(to, from, size);
  context.queue.push_back({to, is_pinned ? from : to, is_pinned ? size : 0});
  return is_pinned ? 1 : 0;
}

void mock_run_queues() {
  const std::lock_guard lock(mutex);
  for (Context& context : contexts) context.run_until(context.queue.size());
}

int mock_pins() { return pins; }
int mock_waits() { return waits; }
int mock_leaks() { return static_cast<int>(pinned.size()) + events; }
int mock_holders(int device) { return contexts.at(device).holders; }
}
// NOLINTEND(readability-identifier-naming)
