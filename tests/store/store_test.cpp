#include "feedbench/store/store.h"

#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("the local store lists, follows links and names its errors", "[store]") {
  const Folder folder;
  const auto store = store_of(folder.write("sub/file", "12345"));
  std::filesystem::create_symlink("sub", folder.path("link"));
  mkfifo(folder.path("fifo").c_str(), 0600);
  std::map<std::string, EntryKind> listed;
  store->list(folder.path(),
              [&](std::string_view name, EntryKind kind) { listed[std::string(name)] = kind; });
  CHECK((listed == decltype(listed){{"fifo", EntryKind::other},
                                    {"link", EntryKind::link},
                                    {"sub", EntryKind::folder}}));

  const auto id_of = [&](const char* name) {
    return store->list(folder.path(name), [](auto, auto) {});
  };
  CHECK((id_of("link/") == id_of("sub/") && id_of("sub/") != id_of("")));
  CHECK(store->status(folder.path("link/file")).size_bytes == 5);
  CHECK(store->status(folder.path("gone")).error == ENOENT);
  CHECK(read_whole(*store, folder.path("link/file")) == "12345");
  CHECK_FALSE(read_whole(*store, folder.path("fifo")));
  CHECK_THROWS_WITH(id_of("gone/"), says("gone/: cannot list"));
}

TEST_CASE("a path with an unknown scheme is a local one", "[store]") {
  CHECK(store_of("nobody://knows") == store_of("/"));
}

TEST_CASE("with the user's engine, it alone reads: to recognise, to count and to load", "[store]") {
  // The files are scrambled, and only the engine can undo that.
  struct Unscrambler final : Engine {
    void submit(Read& read) override { queued.push_back(&read); }
    void wait(std::vector<Read*>& finished, Duration /*timeout*/) override {
      for (Read* read : std::exchange(queued, {})) {
        read_blocking(*read);
        for (std::size_t i = 0; i < read->buffer->size(); ++i) read->buffer->data()[i] ^= 0x55;
        finished.push_back(read);
      }
    }
    std::vector<Read*> queued;
  };
  const Folder folder;
  std::string shard = tfrecord_of(10);
  for (char& byte : shard) byte ^= 0x55;
  const std::string path = folder.write("a.tfrecord", shard);
  CHECK_THROWS_AS(open_dataset({path}), UsageError);

  LoaderOptions options = small_options();
  options.make_engine = [](int /*depth*/) { return std::make_unique<Unscrambler>(); };
  const Dataset data =
      open_dataset({path}, {.store = with_engine(store_of(path), options.make_engine)});
  const Plan plan = Loader(data.reader, options)
                        .plan({.shuffle = false, .rank = 1, .world_size = 2, .equal_shares = true});
  CHECK(load(data.reader, options, plan).labels == std::vector<std::int64_t>{5, 6, 7, 8, 9});
}

}  // namespace feedbench::test
