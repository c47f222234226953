#pragma once

// Loops that the compiler vectorises, in the widest vectors that the processor has. Their folder
// needs parity_vectorise(). They must join tests with & and |, and read only copies and pointers.
namespace parity {

template <class Loop>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw"), gnu::flatten]] auto in_avx512(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto in_avx2(Loop loop) {
  return loop();
}

// The width changes no result, but for the last bits of a sum.
template <class Loop>
auto in_vectors(const Loop& loop) {
  if (__builtin_cpu_supports("avx512dq")) return in_avx512(loop);
  if (__builtin_cpu_supports("avx2")) return in_avx2(loop);
  return loop();
}

}  // namespace parity
