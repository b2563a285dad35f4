#include <set>

#include "feedbench/core/address.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/random.h"
#include "store/http/message.h"
#include "store/s3/endpoint.h"
#include "store/s3/listing.h"
#include "store/s3/providers.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

// Lists `keys` in pages of 100, and counts the requests and how many follow one another.
struct PagedKeys {
  s3::Page operator()(const std::string& after, const std::string& token) {
    const MutexLock lock(mutex);
    ++requests;
    s3::Page page;
    auto key = keys.upper_bound(token.empty() ? after : token);
    for (; key != keys.end() && page.keys.size() < 100; ++key) page.keys.push_back({*key});
    if (key != keys.end()) page.next_token = page.keys.back().key;
    has_new_pages = true;
    return page;
  }

  std::multiset<std::string> list() {
    std::multiset<std::string> listed;
    CHECK(s3::list_keys(std::ref(*this), "p/", {{}}, true, [&](const s3::ListedKey& one) {
      rounds += std::exchange(has_new_pages, false) ? 1 : 0;
      listed.insert(one.key);
    }));
    return listed;
  }

  std::set<std::string> keys;
  Mutex mutex;
  bool has_new_pages = false;
  int requests = 0;
  int rounds = 0;
};

std::string random_name(Random& random, std::string_view letters, std::size_t size) {
  std::string name = "p/";
  while (size-- > 0) name += letters[random.below(letters.size())];
  return name;
}

}  // namespace

TEST_CASE("the signature is that of AWS's example", "[store]") {
  s3::Signable request{
      "/test.txt", "", {{"host", "examplebucket.s3.amazonaws.com"}, {"range", "bytes=0-9"}}};
  constexpr std::time_t kMay24th2013 = 1369353600;
  s3::sign(request, {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
           "us-east-1", kMay24th2013);
  CHECK(request.headers["authorization"].ends_with(
      "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
}

TEST_CASE("a bucket's host is named as AWS names it", "[store]") {
  using s3::Endpoint, s3::endpoint_of;
  CHECK(endpoint_of("a-b", "eu-west-1", "") ==
        Endpoint{"https", "a-b.s3.eu-west-1.amazonaws.com", ""});
  CHECK(endpoint_of("a.b", "us-east-1", "") ==
        Endpoint{"https", "s3.us-east-1.amazonaws.com", "/a.b"});
  CHECK(endpoint_of("Old_One", "us-east-1", "").path == "/Old_One");
  CHECK(endpoint_of("a", "us-east-1", "", "path").path == "/a");
  CHECK(endpoint_of("a", "cn-north-1", "").host == "a.s3.cn-north-1.amazonaws.com.cn");
  CHECK(endpoint_of("a", "eusc-de-east-1", "").host == "a.s3.eusc-de-east-1.amazonaws.eu");
  CHECK_THROWS_WITH(endpoint_of("a--use1-az4--x-s3", "us-east-1", ""), says("S3 Express"));
  CHECK(endpoint_of("a", "auto", "http://[::1]:9000/s3/") ==
        Endpoint{"http", "[::1]:9000", "/s3/a"});
  CHECK(endpoint_of("a", "auto", "https://store.example", "virtual").host == "a.store.example");
  CHECK_THROWS_AS(endpoint_of("a", "x.example/", ""), UsageError);
  CHECK_THROWS_AS(endpoint_of("x.example#", "us-east-1", ""), UsageError);
  CHECK_THROWS_AS(endpoint_of("a", "us-east-1", "store.example:9000"), UsageError);

  CHECK((s3::is_amazon_s3("a.s3.eu-west-1.amazonaws.com") &&
         s3::is_amazon_s3("s3.amazonaws.com:443")));
  CHECK_FALSE((s3::is_amazon_s3("s3.amazonaws.com.example") ||
               s3::is_amazon_s3("ec2-1-2-3-4.compute.amazonaws.com")));
}

TEST_CASE("an instance's role is asked for only on EC2", "[store]") {
  const char* const switch_name = "AWS_EC2_METADATA_DISABLED";
  unsetenv(switch_name), unsetenv("AWS_EC2_METADATA_SERVICE_ENDPOINT");
  const Folder root;
  root.write("sys/class/dmi/id/sys_vendor", "Google\n");
  CHECK(s3::instance_role_endpoint({}, root.path()).empty());
  root.write("sys/class/dmi/id/sys_vendor", "Amazon EC2\n");
  CHECK_FALSE(s3::instance_role_endpoint({}, root.path()).empty());
  setenv(switch_name, "TRUE", 1);
  CHECK(s3::instance_role_endpoint({}, root.path()).empty());
}

TEST_CASE("an address is shown without its secrets", "[store]") {
  CHECK(without_secrets("https://me:p@ss@host:1/a@b.tar?sig=x/y#z") == "https://host:1/a@b.tar");
  CHECK(without_secrets("HTTP://me:pass@host/a.tar?sig=x") == "HTTP://host/a.tar");
  CHECK(without_secrets("pipe:curl -u me:pass https://host/a.tar") == "pipe:curl ...");
  CHECK(without_secrets("s3://bucket/what?.jpg") == "s3://bucket/what?.jpg");
  CHECK(without_secrets("/data/http://a?b") == "/data/http://a?b");
}

TEST_CASE("any name survives its encoding", "[store]") {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::string name = random_name(random, "%2Fa +=?\xC3\xA9/", random.below(9));
    CHECK(http::percent_decoded(http::percent_encoded(name, "/")) == name);
  }
  CHECK(http::percent_decoded("100%-%zz%4") == "100%-%zz%4");
}

TEST_CASE("a listing that is cut gives each key once, in far fewer rounds than pages", "[store]") {
  Random random(2);
  const std::vector<std::function<std::string(int)>> namings = {
      [](int i) { return "p/img_" + std::to_string(1000000 + i) + ".jpg"; },
      [](int i) { return "p/" + std::to_string(i) + ".jpg"; },
      [&](int /*i*/) { return random_name(random, "0123456789abcdef", 16); }};
  for (const auto& name_of_key : namings) {
    PagedKeys store;
    for (int i = 0; i < 30000; ++i) store.keys.insert(name_of_key(i));
    CHECK((store.list() == std::multiset(store.keys.begin(), store.keys.end())));
    CHECK(store.rounds < 60);
    CHECK(store.requests < 900);
  }
  for (int trial = 0; trial < 30; ++trial) {
    PagedKeys store;
    for (std::uint64_t i = random.below(2000); i > 0; --i)
      store.keys.insert(random_name(random, "019aZ/-\xC3", 1 + random.below(7)));
    CHECK((store.list() == std::multiset(store.keys.begin(), store.keys.end())));
  }
}

}  // namespace feedbench::test
