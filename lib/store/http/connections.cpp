#include "store/http/connections.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "feedbench/core/error.h"

namespace feedbench::http {
namespace {

// As many as the largest depth, so that none is closed between two requests.
constexpr long kKeptConnections = 4096;

}  // namespace

Connections::Connections()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      multi_(epoll_ && alarm_ ? curl().curl_multi_init() : nullptr) {
  if (multi_ == nullptr) throw_errno("libcurl", "start");
  on_socket(nullptr, alarm_.get(), CURL_POLL_IN, this, nullptr);
  const auto set = [this](CURLMoption option, auto value) {
    (curl().curl_multi_setopt)(multi_, option, value);
  };
  set(CURLMOPT_SOCKETFUNCTION, on_socket), set(CURLMOPT_SOCKETDATA, this);
  set(CURLMOPT_TIMERFUNCTION, on_timer), set(CURLMOPT_TIMERDATA, this);
  set(CURLMOPT_MAXCONNECTS, kKeptConnections);
}

Connections::~Connections() { curl().curl_multi_cleanup(multi_); }

void Connections::add(const Call& call) { curl().curl_multi_add_handle(multi_, call.handle()); }

void Connections::remove(const Call& call) {
  curl().curl_multi_remove_handle(multi_, call.handle());
}

void Connections::wake() { eventfd_write(alarm_.get(), 1); }

std::vector<Connections::Ended> Connections::turn(Instant deadline) {
  const Instant now = Clock::now();
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp(std::min(deadline, timer_), now, now + std::chrono::hours(1)) - now);
  std::array<epoll_event, 256> events;
  const int count =
      epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout.count()));
  int running = 0;
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    if (eventfd_t rings = 0; event.data.fd == alarm_.get()) {
      eventfd_read(alarm_.get(), &rings);
      continue;
    }
    const int ready = ((event.events & ~EPOLLOUT) != 0 ? CURL_CSELECT_IN : 0) |
                      ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0);
    curl().curl_multi_socket_action(multi_, event.data.fd, ready, &running);
  }
  if (Clock::now() >= timer_) {
    timer_ = Instant::max();
    curl().curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  }
  std::vector<Ended> ended;
  while (const CURLMsg* message = curl().curl_multi_info_read(multi_, &running))
    ended.push_back({message->easy_handle, message->data.result});
  return ended;
}

int Connections::on_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* self,
                           void* /*socket_data*/) {
  const int epoll = static_cast<Connections*>(self)->epoll_.get();
  epoll_event event{
      ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
      {.fd = socket}};
  if (what == CURL_POLL_REMOVE) {
    // libcurl 7.88 may have closed a socket that was still connecting, and the number may now be
    // another thread's. Removing that from our set fails, and touches nothing. A bare system call
    // hides it from ThreadSanitizer 14, which can crash on the report before it is suppressed.
    syscall(SYS_epoll_ctl, epoll, EPOLL_CTL_DEL, socket, nullptr);
  } else if (epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0) {
    epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &event);
  }
  return 0;
}

int Connections::on_timer(CURLM* /*multi*/, long milliseconds, void* self) {
  static_cast<Connections*>(self)->timer_ =
      milliseconds < 0 ? Instant::max() : Clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace feedbench::http
