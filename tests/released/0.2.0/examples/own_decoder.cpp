// own_decoder DATA: the built-in decoder, followed by a transform of your own (a random cut-out).

#include <feedbench/core/random.h>
#include <feedbench/loader/loader.h>
#include <feedbench/readers/dataset.h>

#include <algorithm>
#include <iostream>

using namespace feedbench;

class CutOut final : public Decoder {
 public:
  CutOut(const Transform& transform, const Limits& limits)
      : inner_(decoder_named("turbo")(transform, limits)) {}

  Decoded decode(const Record& record, std::uint64_t seed, std::span<std::uint8_t> slot) override {
    Decoded decoded = inner_->decode(record, seed, slot);
    const std::size_t band = slot.size() / 8;
    std::fill_n(&slot[Random(seed).below(8) * band], band, 0);  // The seed keeps epochs repeatable.
    return decoded;
  }

 private:
  std::unique_ptr<Decoder> inner_;
};

int main(int argc, char** argv) try {
  LoaderOptions options{.transform = {.type = DataType::uint8, .layout = Layout::nhwc}};
  options.make_decoder = [](const Transform& transform, const Limits& limits) {
    return std::make_unique<CutOut>(transform, limits);
  };
  Loader loader(open_dataset({argv + 1, argv + argc}).reader, options);
  loader.start();
  while (const auto batch = loader.next()) {
    std::cout << batch->size() << " images, "
              << std::ranges::count(batch->bytes(), 0) * 100 / batch->bytes().size() << "% black\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
