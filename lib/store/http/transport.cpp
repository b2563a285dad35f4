#include "store/http/transport.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <thread>
#include <unordered_map>

#include "feedbench/core/mutex.h"
#include "feedbench/core/text.h"
#include "store/http/connections.h"
#include "store/http/pacer.h"
#include "store/http/retries.h"

namespace feedbench::http {
namespace {

constexpr int kMostRepeats = 10;
constexpr Duration kLongestWaitOfRun = std::chrono::seconds(20);
constexpr Duration kStallCheckInterval = std::chrono::milliseconds(250);

}  // namespace

struct Job {
  Exchange* exchange;
  RequestCounts counts;
  Failures failures;
  int repeats = 0;

  bool is_cancelled() const { return exchange->is_cancelled != nullptr && *exchange->is_cancelled; }
  void finish(int error) const { exchange->finish(error, counts); }
};

struct Attempt {
  Job job;
  std::unique_ptr<Call> call;
  Instant sent;
  bool is_answered = false;
};

class Transport::Loop {
 public:
  explicit Loop(RequestMeter& meter) : meter_(meter), thread_([this] { run(); }) {}

  ~Loop() {
    stopping_ = true;
    connections_.wake();
    thread_.join();
  }

  void submit(Exchange& exchange) {
    const MutexLock lock(mutex_);
    if (submitted_.empty()) connections_.wake();
    submitted_.push_back({&exchange});
  }

  void drop_cancelled() {
    has_cancelled_ = true;
    connections_.wake();
  }

  const pid_t process = getpid();

  Duration thread_time() {
    clockid_t clock{};
    return pthread_getcpuclockid(thread_.native_handle(), &clock) == 0
               ? from_seconds(cpu_seconds_used(clock))
               : Duration();
  }

 private:
  void run() {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe), sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    while (!stopping_) {
      for (const auto [handle, result] : connections_.turn(next_deadline())) end(handle, result);
      if (Clock::now() >= next_stall_check_) end_stalled();
      const bool has_cancelled = has_cancelled_.exchange(false);
      take_submitted();
      if (has_cancelled) end_cancelled();
      start_what_is_due();
    }
  }

  void take_submitted() {
    const MutexLock lock(mutex_);
    waiting_.insert(waiting_.end(), submitted_.begin(), submitted_.end());
    submitted_.clear();
  }

  bool has_room() const { return attempts_.size() < most_attempts_; }

  Instant next_deadline() const {
    const Instant check = attempts_.empty() ? Instant::max() : next_stall_check_;
    if (!has_room() || (waiting_.empty() && paused_.empty())) return check;
    return std::min(
        check, std::max(pacer_.next_turn(), waiting_.empty() ? paused_.begin()->first : Instant()));
  }

  // Retries come first: the loader waits for them before it can use what follows.
  void start_what_is_due() {
    for (Instant now = Clock::now(); has_room() && now >= pacer_.next_turn(); now = Clock::now()) {
      if (!paused_.empty() && paused_.begin()->first <= now) {
        start(paused_.extract(paused_.begin()).mapped());
      } else if (!waiting_.empty()) {
        start(waiting_.front());
        waiting_.pop_front();
      } else {
        return;
      }
    }
  }

  void start(const Job& job) {
    if (meter_.sent >= meter_.limit) {
      return job.finish(error_code_of(
          Fault::store, fmt::format("the run has sent all the requests that {} allows",
                                    option_name("max_requests", "--max-requests"))));
    }
    try {
      const Request request = job.exchange->request();
      if (idle_calls_.empty()) idle_calls_.push_back(std::make_unique<Call>());
      Attempt& attempt = attempts_[idle_calls_.back()->handle()];
      attempt = {job, std::move(idle_calls_.back()), Clock::now()};
      idle_calls_.pop_back();
      attempt.call->prepare(request, [this, &attempt](const Reply& reply, Bytes bytes) {
        note_answer(attempt);
        return attempt.job.exchange->take(reply, bytes);
      });
      // The connections that are kept may lead to the same server as the one that stalled.
      attempt.call->set(CURLOPT_FRESH_CONNECT, job.failures.stalls > 0 ? 1L : 0L);
      ++attempt.job.counts.requests, ++meter_.sent;
      pacer_.on_sent(attempt.sent);
      connections_.add(*attempt.call);
    } catch (const std::exception& thrown) {
      job.finish(error_code_of(thrown));
    }
  }

  void note_answer(Attempt& attempt) {
    const Reply& reply = attempt.call->reply;
    if (reply.status == 0 || std::exchange(attempt.is_answered, true)) return;
    policy_.on_first_byte(reply.first_byte - attempt.sent);
    pacer_.on_reply(attempt.sent, is_refusal(reply.status), Clock::now());
  }

  // What it returns stays valid until the next `start`.
  std::pair<Job, Call*> withdraw(CURL* handle) {
    Attempt attempt = std::move(attempts_.extract(handle).mapped());
    note_answer(attempt);
    connections_.remove(*attempt.call);
    return {attempt.job, idle_calls_.emplace_back(std::move(attempt.call)).get()};
  }

  void end(CURL* handle, CURLcode result) {
    auto [job, call] = withdraw(handle);
    result = call->conclude(result);
    const Reply& reply = call->reply;
    const Instant now = Clock::now();
    std::optional<Outcome> outcome = judge_attempt(result, reply);
    try {
      if (!outcome) outcome = job.exchange->judge(reply);
    } catch (const std::exception& thrown) {
      return job.finish(error_code_of(thrown));
    }
    job.counts.refusals += is_refusal(reply.status) ? 1 : 0;
    // A loader can wait for a new quota, and a run that has a budget cannot.
    if (meter_.limit != UINT64_MAX && time_to_new_quota(reply) > kLongestWaitOfRun) {
      outcome = Outcome::failure(Fault::store,
                                 fmt::format("the server's rate limit is used up for some minutes: "
                                             "then give a lower {}, or for the Hub set HF_TOKEN",
                                             option_name("max_requests", "--max-requests")));
    }
    if (outcome->kind == Outcome::Kind::done && outcome->error == 0) policy_.on_success(now);
    if (outcome->kind == Outcome::Kind::repeat && ++job.repeats <= kMostRepeats) {
      paused_.emplace(now, job);
    } else if (const auto pause = outcome->kind == Outcome::Kind::retry
                                      ? policy_.pause_after(result, reply, job.failures, now)
                                      : std::nullopt) {
      ++job.counts.retries;
      paused_.emplace(now + *pause, job);
    } else {
      job.finish(outcome->error);
    }
  }

  template <class Test>
  std::vector<CURL*> attempts_where(const Test& test) const {
    std::vector<CURL*> handles;
    for (const auto& [handle, attempt] : attempts_) {
      if (test(attempt)) handles.push_back(handle);
    }
    return handles;
  }

  void end_stalled() {
    const Instant now = Clock::now();
    next_stall_check_ = now + kStallCheckInterval;
    for (CURL* handle : attempts_where([&](const Attempt& attempt) {
           return now - attempt.call->last_progress > policy_.patience(attempt.job.failures);
         }))
      end(handle, CURLE_OPERATION_TIMEDOUT);
  }

  void end_cancelled() {
    const auto ends = [](const Job& job) {
      const bool is_cancelled = job.is_cancelled();
      if (is_cancelled) job.finish(ECANCELED);
      return is_cancelled;
    };
    for (CURL* handle : attempts_where([](const Attempt& one) { return one.job.is_cancelled(); }))
      ends(withdraw(handle).first);
    std::erase_if(waiting_, ends);
    std::erase_if(paused_, [&](const auto& entry) { return ends(entry.second); });
  }

  RequestMeter& meter_;
  Mutex mutex_;
  std::vector<Job> submitted_ FEEDBENCH_GUARDED_BY(mutex_);
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> has_cancelled_ = false;

  // The thread's own.
  const std::size_t most_attempts_ = static_cast<std::size_t>(most_connections());
  Connections connections_;
  Pacer pacer_;
  RetryPolicy policy_;
  std::deque<Job> waiting_;
  std::multimap<Instant, Job> paused_;
  std::unordered_map<CURL*, Attempt> attempts_;
  std::vector<std::unique_ptr<Call>> idle_calls_;
  Instant next_stall_check_;

  std::thread thread_;
};

Transport::Transport(RequestMeter& meter) : meter_(meter) {}

// A forked process leaves its parent's loop alone: it has neither the thread nor the connections.
Transport::~Transport() {
  if (const Loop* running = loop_; running != nullptr && running->process == getpid())
    delete running;
}

Transport::Loop& Transport::loop() {
  Loop* known = loop_;
  if (known != nullptr && known->process == getpid()) return *known;
  auto made = std::make_unique<Loop>(meter_);
  return loop_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

void Transport::submit(Exchange& exchange) {
  try {
    loop().submit(exchange);
  } catch (const std::exception& thrown) {
    exchange.finish(error_code_of(thrown), {});
  }
}

Duration Transport::thread_time() { return loop().thread_time(); }

void Transport::drop_cancelled() {
  if (Loop* running = loop_) running->drop_cancelled();
}

// Looking a name up holds two more descriptors for a moment.
int most_connections() { return std::max((spare_descriptors() - 16) / 3, 1); }

}  // namespace feedbench::http
