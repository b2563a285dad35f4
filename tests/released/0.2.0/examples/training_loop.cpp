// training_loop DATA: two shuffled epochs of augmented batches.

#include <feedbench/loader/loader.h>
#include <feedbench/readers/dataset.h>

#include <iostream>

int main(int argc, char** argv) try {
  const feedbench::Dataset data = feedbench::open_dataset({argv + 1, argv + argc});
  feedbench::Loader loader(
      data.reader, {.batch_size = 32, .transform = {224, 224, feedbench::Fit::random_crop}});
  for (std::uint64_t epoch = 0; epoch < 2; ++epoch) {
    loader.start(feedbench::PlanOptions{.seed = 1, .epoch = epoch});
    float sum = 0;
    while (const auto batch = loader.next()) {
      sum +=
          batch->floats()[0];  // Train here: floats() is N x 3 x 224 x 224, beside batch->labels.
    }
    std::cout << "epoch " << epoch << ": " << loader.stats().images << " images, sum " << sum
              << "\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
