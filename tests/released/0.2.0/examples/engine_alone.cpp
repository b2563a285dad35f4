// engine_alone FILE...: reads whole files, 32 at a time, with no loader.

#include <feedbench/core/error.h>
#include <feedbench/io/engine.h>

#include <iostream>

int main(int argc, char** argv) try {
  // The reads and their buffers must outlive the engine.
  std::vector<feedbench::Buffer> buffers(argc - 1);
  std::vector<feedbench::Read> reads(argc - 1);
  const feedbench::EngineChoice choice = feedbench::choose_engine("auto", 32);
  const auto engine = feedbench::make_engine(choice);
  for (std::size_t i = 0; i < reads.size(); ++i) {
    reads[i].path = argv[i + 1];
    reads[i].buffer = &buffers[i];
    engine->submit(reads[i]);
  }

  std::vector<feedbench::Read*> finished;
  while (finished.size() < reads.size()) engine->wait(finished, std::chrono::seconds(1));
  std::size_t bytes = 0;
  for (const feedbench::Read* read : finished) {
    if (read->error != 0)
      throw feedbench::Error(read->path + ": " + feedbench::errno_text(read->error));
    bytes += read->buffer->size();
  }
  std::cout << bytes << " bytes through " << choice.name << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
