// Global memory, in which every access outside the stack and its blocks is counted.
#include <cstdint>
#include <map>

// The end of each range of addresses, by its start.
using Ranges = std::map<uintptr_t, uintptr_t>;
static Ranges readable, writable;
static int stray_accesses;

template <class T> static void allow(Ranges& ranges, const T* start, int length) {
  ranges[uintptr_t(start)] = uintptr_t(start + length);
}

static bool is_allowed(const Ranges& ranges, const void* at) {
  const auto behind = ranges.upper_bound(uintptr_t(at));
  const bool is_inside = behind != ranges.begin() && uintptr_t(at) < std::prev(behind)->second;
  stray_accesses += !is_inside;
  return is_inside;
}

template <class T> static T __ldg(const T* at) { return is_allowed(readable, at) ? *at : T(); }

static void atomicAdd(double* at, double value) {
  if (is_allowed(writable, at)) *at += value;
}
