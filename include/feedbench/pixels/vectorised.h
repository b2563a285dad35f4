#pragma once

#include <cstdint>

/// Has the compiler vectorise a plain loop for each instruction set, and picks one at run time.
namespace feedbench::pixels {

enum class Vectors : std::uint8_t { baseline, avx2, avx512 };
Vectors widest_vectors();

/// A row's width with as many pixels more as spare the loop its tail.
constexpr int padded(int width) { return (width + 31) / 32 * 32; }

#ifdef __x86_64__
template <auto kLoop, class... Arguments>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(Arguments... arguments) {
  kLoop(arguments...);
}

template <auto kLoop, class... Arguments>
[[gnu::target("avx2,fma,avx512f,avx512bw,avx512vl,avx512dq"), gnu::flatten]] void with_avx512(
    Arguments... arguments) {
  kLoop(arguments...);
}
#endif

/// `kLoop` takes its arguments by value, and its pointers as __restrict.
template <auto kLoop, class... Arguments>
void vectorised(Arguments... arguments) {
#ifdef __x86_64__
  const Vectors vectors = widest_vectors();
  if (vectors == Vectors::avx512) return with_avx512<kLoop>(arguments...);
  if (vectors == Vectors::avx2) return with_avx2<kLoop>(arguments...);
#endif
  kLoop(arguments...);
}

}  // namespace feedbench::pixels
