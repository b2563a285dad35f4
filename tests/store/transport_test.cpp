// The threads of the object store, for the sanitizers. tests/cli has what users see of it.

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <thread>

#include "feedbench/core/file.h"
#include "feedbench/core/random.h"
#include "feedbench/readers/image_file_reader.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

// Serves one file under any name that ends as `suffix` does. Every `nth` reply is cut or refused.
class FlakyServer {
 public:
  FlakyServer(std::string suffix, std::string content, int nth)
      : suffix_(std::move(suffix)), content_(std::move(content)), nth_(nth) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE((bind(listener_.get(), generic, size) == 0 && listen(listener_.get(), 256) == 0 &&
             getsockname(listener_.get(), generic, &size) == 0));
    url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/a" + suffix_;
    setenv("no_proxy", "127.0.0.1", 1);
    acceptor_ = std::jthread([this] {
      std::list<std::jthread> servers;
      while (Descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
        servers.emplace_back([this, own = std::move(client)] { serve(own); });
    });
  }
  ~FlakyServer() { shutdown(listener_.get(), SHUT_RDWR); }

  std::string url;

 private:
  void serve(const Descriptor& client) {
    std::array<char, 4096> bytes{};
    for (ssize_t size = 0; (size = recv(client.get(), bytes.data(), bytes.size(), 0)) > 0;) {
      const int number = ++replies_;
      const bool fails = number % nth_ == 0;
      std::string reply = reply_to({bytes.data(), static_cast<std::size_t>(size)});
      if (fails && number / nth_ % 2 == 0) reply = "HTTP/1.1 503 x\r\nContent-Length: 0\r\n\r\n";
      const bool is_cut = fails && number / nth_ % 2 == 1;
      send(client.get(), reply.data(), reply.size() / (is_cut ? 2 : 1), MSG_NOSIGNAL);
      if (is_cut) return;
    }
  }

  std::string reply_to(const std::string& request) const {
    if (request.find(suffix_ + " HTTP") == std::string::npos)
      return "HTTP/1.1 404 x\r\nContent-Length: 0\r\n\r\n";
    const std::size_t range = request.find("bytes=");
    const bool is_range = range != std::string::npos;
    const std::size_t first = is_range ? std::stoul(request.substr(range + 6)) : 0;
    const std::size_t last =
        is_range ? std::stoul(request.substr(request.find('-', range) + 1)) : content_.size();
    if (first >= content_.size()) return "HTTP/1.1 416 x\r\nContent-Length: 0\r\n\r\n";
    const std::string body = content_.substr(first, last + 1 - first);
    return (is_range ? "HTTP/1.1 206 x\r\nContent-Range: bytes " + std::to_string(first) + "-" +
                           std::to_string(first + body.size() - 1) + "/" +
                           std::to_string(content_.size())
                     : "HTTP/1.1 200 x") +
           "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  }

  std::string suffix_;
  std::string content_;
  int nth_;
  std::atomic<int> replies_ = 0;
  Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread acceptor_;
};

}  // namespace

TEST_CASE("any range of an object comes whole through faults, in parts where it is large",
          "[store]") {
  Random random(4);
  std::string content(9 << 20, '\0');
  for (char& byte : content) byte = static_cast<char>(random.next());
  const FlakyServer server(".bin", content, 7);
  const auto store = store_of(server.url);
  const auto engine = store->make_engine(store->choose_engine("auto", 8));
  std::vector<Buffer> buffers(40);
  std::vector<Read> reads(buffers.size());
  for (std::size_t i = 0; i < reads.size(); ++i) {
    reads[i] = {.path = server.url, .offset = random.below(10 << 20), .buffer = &buffers[i]};
    if (i % 10 != 0) reads[i].size = random.below(i % 10 == 1 ? 10 << 20 : 100000);
    engine->submit(reads[i]);
  }
  std::vector<Read*> finished;
  while (finished.size() < reads.size()) engine->wait(finished, std::chrono::seconds(1));
  RequestCounts sent;
  for (const Read& read : reads) {
    CHECK(read.error == 0);
    CHECK((as_text(read.buffer->bytes()) ==
           std::string_view(content).substr(std::min(read.offset, content.size()),
                                            read.size.value_or(SIZE_MAX))));
    sent += read.sent;
  }
  CHECK(sent.requests == store->meter()->sent);
  // libcurl itself repeats some requests whose kept connection is gone.
  CHECK((sent.retries > 0 && sent.retries <= sent.requests / 5));
  CHECK(store->status(server.url).size_bytes == content.size());

  Read limited{.path = server.url, .max_bytes = 1000, .buffer = buffers.data()};
  store_of(server.url)->read(limited);
  CHECK(limited.error == EFBIG);
  store->meter()->limit = sent.requests;
  CHECK_FALSE(read_whole(*store, server.url));
  CHECK(fault_of(errno) == Fault::store);
}

TEST_CASE("a loader may end at any point of an epoch over an object store", "[store]") {
  const FlakyServer server(".jpg", jpeg(1), 50);
  FileTable files;
  for (int i = 0; i < 300; ++i) files.add("", server.url);
  LoaderOptions options = small_options();
  options.depth = 0;
  Loader loader(std::make_shared<ImageFileReader>(std::move(files)), options);
  for (int batches = 0; batches < 8; ++batches) {
    loader.start();
    for (int i = 0; i < batches; ++i) CHECK(loader.next());
  }
  while (loader.next()) {
  }
  const Stats stats = loader.stats();
  CHECK((stats.images == 300 && stats.sent.requests == 300 + stats.sent.retries));
}

}  // namespace feedbench::test
