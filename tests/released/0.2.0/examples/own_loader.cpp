// own_loader FOLDER: times a loader that is not feedbench's, cold, and prints the report.
// The WaitProbe alone is header-only; the Measurement adds the evidence and the verdict.

#include <feedbench/report/report.h>
#include <feedbench/suite/measurement.h>

#include <filesystem>
#include <fstream>
#include <iostream>

// Stands for your loader.
std::vector<std::string> next_batch(std::filesystem::directory_iterator& files) {
  std::vector<std::string> batch;
  for (; files != end(files) && batch.size() < 16; ++files) {
    if (files->path().extension() != ".jpg") continue;
    std::ifstream file(files->path(), std::ios::binary);
    batch.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return batch;
}

int main(int argc, char** argv) try {
  feedbench::Measurement measurement(
      {.name = "mine", .data = {argv + 1, argv + argc}, .cold = true, .workers = 1});
  for (int pass = 0; pass < 3; ++pass) {
    feedbench::WaitProbe& probe = measurement.begin_pass();
    std::filesystem::directory_iterator files(argv[1]);
    while (const std::size_t images = probe.time([&] { return next_batch(files); }).size())
      probe.count(images);
    measurement.end_pass();
  }
  std::cout << feedbench::terminal_report(measurement.result());
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
