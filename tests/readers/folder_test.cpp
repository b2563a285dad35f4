#include <sys/stat.h>

#include <filesystem>

#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

using Keys = std::vector<std::string>;
using Labels = std::vector<std::int64_t>;

TEST_CASE("labels are numbered by sorted top folder, empty ones included", "[readers]") {
  const Folder folder;
  for (const char* name :
       {"dog/b.JPEG", "dog/deep/er/a.png", "cat/z.jPg", "cat-like/a.jpg", "loose.jpg"})
    folder.write(name, jpeg(1));
  std::filesystem::create_directory(folder.path("cow"));
  const Epoch epoch = load(folder.path());
  CHECK(epoch.keys == Keys{"cat/z.jPg", "cat-like/a.jpg", "dog/b.JPEG", "dog/deep/er/a.png"});
  CHECK(epoch.labels == Labels{0, 1, 3, 3});
}

TEST_CASE("litter is ignored, and is no class", "[readers]") {
  const Folder folder;
  for (const char* name :
       {"z/a.jpg", "z/._a.jpg", ".DS_Store", "__MACOSX/z/a.jpg", ".ipynb_checkpoints/a.jpg",
        "z/Thumbs.db", "lost+found/a.jpg", "z/a.txt", "labels.csv"}) {
    folder.write(name, jpeg(1));
  }
  mkfifo(folder.path("z/fifo.jpg").c_str(), 0600);
  std::filesystem::create_directory(folder.path("z/folder.jpg"));
  CHECK(open_dataset({folder.path()}).ignored == 9);
  const Epoch epoch = load(folder.path());
  CHECK(epoch.labels == Labels{0});
  CHECK(epoch.problems.empty());
}

TEST_CASE("links are followed, loops end, and a dangling link is named", "[readers]") {
  const Folder folder;
  const Folder elsewhere;
  std::filesystem::create_directory(folder.path("a"));
  std::filesystem::create_symlink(elsewhere.write("real.jpg", jpeg(1)), folder.path("a/link.jpg"));
  std::filesystem::create_symlink(elsewhere.path(), folder.path("b"));
  std::filesystem::create_symlink("..", folder.path("a/loop"));
  std::filesystem::create_symlink("gone", folder.path("a/dangling.jpg"));
  const Epoch epoch = load(folder.path());
  CHECK(epoch.keys == Keys{"a/link.jpg", "b/real.jpg"});
  CHECK(epoch.labels == Labels{0, 1});
  REQUIRE(epoch.problems.size() == 1);
  CHECK_THAT(epoch.problems[0].path, says("dangling.jpg"));
}

TEST_CASE("any bytes may be in a name, and images need no extension", "[readers]") {
  const Folder folder;
  const std::string extension = GENERATE(".jpg", "");
  const Keys names = {"<script>|" + extension, "a b" + extension, "new\nline" + extension,
                      "\xFF\xFE" + extension};
  for (const std::string& name : names) folder.write(name, jpeg(1));
  CHECK(load(folder.path()).keys == names);
}

TEST_CASE("nothing to load says what was found", "[readers]") {
  const Folder folder;
  CHECK_THROWS_WITH(open_dataset({folder.path("missing")}), says("missing: No such file"));
  CHECK_THROWS_WITH(open_dataset({folder.path()}), says("it holds no files"));
  folder.write("a.wav", "sound");
  CHECK_THROWS_WITH(open_dataset({folder.path()}), says("1 .wav"));
  CHECK_THROWS_AS(open_dataset({folder.path()}), UsageError);
}

TEST_CASE("file lists mean the same however they were saved", "[readers]") {
  const Folder folder;
  folder.write("img/a 1.jpg", jpeg(1));
  folder.write("img/b,\xC3\xA9.jpg", jpeg(2));
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("img/a 1.jpg 7\r\nimg/b,\xE9.jpg 0")) utf16 += {c, '\0'};
  const std::string list =
      GENERATE_COPY(as<std::string>(), "img/a 1.jpg 7\nimg/b,\xC3\xA9.jpg 0\n",
                    "\xEF\xBB\xBFimg/a 1.jpg\t7\r\n\r\n# note\r\nimg/b,\xC3\xA9.jpg\t0",
                    "path,label\r\"img/a 1.jpg\",7.0\r\"img/b,\xC3\xA9.jpg\",\"0\"\r,,\r",
                    "img\\a 1.jpg;7\nimg\\b,\xC3\xA9.jpg;0\n", utf16);
  const Epoch epoch = load(folder.write("list.txt", list));
  CHECK(epoch.keys == Keys{"img/a 1.jpg", "img/b,\xC3\xA9.jpg"});
  CHECK(epoch.labels == Labels{7, 0});
}

TEST_CASE("a list's missing files and unread labels are never silent", "[readers]") {
  const Folder folder;
  const std::string list =
      folder.write("lists/train.txt", "gone.jpg\n" + folder.write("a.jpg", jpeg(1)) + " cat\n");
  CHECK_THAT(open_dataset({list}).notes.at(0), says("1 lines"));
  CHECK(load(list).stats.skipped == 1);
  CHECK_THROWS_WITH(open_dataset({folder.write("none.txt", "\ngone.jpg 1\n")}),
                    says("line 2 names 'gone.jpg'"));
}

}  // namespace feedbench::test
