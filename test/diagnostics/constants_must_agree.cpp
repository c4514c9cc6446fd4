// RUN: %verify %s
// With -march, the suite uses no precompiled header, so the host's macros reach the plugin in the usual way.
// RUN: %verify %s -fplugin-arg-ferry-arch=gfx90a -O0 -march=x86-64
#include <ferry/ferry.hpp>

#include <array>

#ifdef __SSE2__
#define LANES 4
constexpr int width = 4, unrolling = 4;
enum { first = 4, second };
constexpr std::array<short, 2> shifts = {1, 2};
inline int alignment() { return 16; }
struct Pack { float lanes[4]; };
#else
#define LANES (1)
constexpr int width = 1, unrolling = 1;
enum { first = 1, second };
constexpr std::array<short, 2> shifts = {1, 3};
inline int alignment() { return 4; }
struct Pack { float lanes[1]; };
#endif
#define GROUP_OF(i) ((i) / LANES)

// expected-error@+1 {{'width' is 4 on the host, but 1 when compiling for}}
constexpr int block = 8 * width;

struct Vector { static constexpr int size = 4; };
struct Scalar { static constexpr int size = 1; };
#ifdef __SSE2__
using Unit = Vector;
#else
using Unit = Scalar;
#endif
// expected-error@+1 {{'T::size' is 4 on the host, but 1}}
template <class T> int slot(int i) { return i % T::size; }

int local_constant(int i) {
#ifdef __SSE2__
  const int step = 4;
#else
  const int step = 2;
#endif
  return i * step; // expected-error {{'step' is 4 on the host, but 2}}
}

#ifdef __SSE2__
constexpr int stride = 4;
struct Format { int fields = 2, lanes = 4; };
#else
constexpr int stride = 2;
struct Format { int fields = 2, lanes = 2; };
#endif
const double share = 1.0 / stride; // expected-error {{'stride' is 4 on the host, but 2}}

template <int Count> struct Blocked {
  static int pack(int i) { return i * Count; }
  static int unpack(int i) { return i / Count; } // expected-error {{'Count' is 4 on the host, but 1}}
};
#ifdef __SSE2__
using Layout = Blocked<4>;
#else
using Layout = Blocked<1>;
#endif

// These are meant to differ, directly or through other names.
#ifndef FERRY_DEVICE_PASS
#define ON_HOST 1
#endif
#if ON_HOST
#define TILE 8
#else
#define TILE 32
#endif
#if defined(__NVPTX__) || defined(__AMDGCN__)
enum { warp = 32, after_warp };
#else
enum { warp = 1, after_warp };
#endif
constexpr int area = TILE * TILE;
template <int Size> int tiles(int i) { return i / Size; }
int chosen(int i) { return tiles<area>(i) + tiles<warp>(i) + TILE + after_warp; }

int launch(std::vector<int>& y) {
  ferry::offload(1, [&](int i) { y[i] = block; });
  // expected-error@+1 {{'LANES' is 4 on the host, but 1}}
  ferry::offload(1, [&](int i) { y[i] = GROUP_OF(i); });
  // expected-error@+1 {{'second' is 5 on the host, but 2}}
  ferry::offload(1, [&](int i) { y[i] = second; });
  // expected-error-re@+1 {{'shifts' is {{.*}}1, 2{{.*}} on the host, but {{.*}}1, 3{{.*}} [ferry-constant]}}
  ferry::offload(1, [&](int i) { y[i] = shifts[i]; });
  // expected-error@+1 {{'alignment()' is 16 on the host, but 4}}
  ferry::offload(1, [&](int i) { y[i] = alignment(); });
  // expected-error@+1 {{'sizeof(Pack)' is 16 on the host, but 4}}
  ferry::offload(1, [&](int i) { y[i] = sizeof(Pack); });
  ferry::offload(1, [&](int i) { y[i] = slot<Unit>(i); });
  ferry::offload(1, [&](int i) { y[i] = local_constant(i); });
  ferry::offload(1, [&](int i) { y[i] = static_cast<int>(i * share); });
  ferry::offload(1, [&](int i) { y[i] = Layout::unpack(i); });
  // expected-error@+1 {{'lanes' is 4 on the host, but 2}}
  ferry::offload(1, [&](int i) { Format format{}; y[i] = format.lanes; });
  y[0] = stride + Layout::pack(1) + Format{}.lanes;

  ferry::offload(1, [&](int i) { y[i] = chosen(i); });
  ferry::offload(1, [&](int i) { // Only a kernel uses this one.
    for (int k = 0; k < 4; k += unrolling)
      y[i] += unrolling;
  });
  return width + LANES + second + shifts[0] + alignment() + slot<Unit>(1) + local_constant(1) + chosen(1);
}

// Two versions of one shape can only be meant as constants.
#ifdef __SSE2__
#define PADDED(n) (((n) + 3) / 4 * 4)
#define UNROLLED(n) ((n) * 4 / 4)
struct Row { int lanes; Row() : lanes(4) {} }; // expected-error {{'Row' has 4 on the host, but 1 when compiling for}}
struct Flags { unsigned kind : 4; };           // expected-error {{'kind' has 4 on the host, but 1}}
inline int clamped(int n) { return n < -4 ? -4 : n; } // expected-error {{'clamped' has -4 on the host, but 1}}
template <class T> T scaled(T x) { return x * 0.5; }  // expected-error {{'scaled' has 0.5 on the host, but 0.25}}
using Offset = std::uint32_t;   // expected-error {{'Offset' has unsigned int on the host, but int}}
struct Pair { int low, high; }; // expected-error {{'Pair' has 'high' as member 2 on the host, but 'high' as member 1}}
inline int only_in_kernels(int n) { return n % 4; }
using Wide = long;
#else
#define PADDED(n) (((n) + 0) / 1 * 1)
#define UNROLLED(n) ((n) * 1 / 1)
struct Row { int lanes; Row() : lanes(1) {} };
struct Flags { unsigned kind : 1; };
inline int clamped(int n) { return n < 1 ? 1 : n; }
template <class T> T scaled(T x) { return x * 0.25; }
using Offset = int;
struct Pair { int high, low; };
inline int only_in_kernels(int n) { return n % 1; }
using Wide = long long;
#endif

// These are other code, or are chosen.
#ifdef __SSE2__
inline int quadruple(int n) { return n << 2; }
struct Sum { int parts[2]; int total() const { return parts[0] + parts[1]; } };
#else
inline int quadruple(int n) { return n * 4; }
struct Sum { int parts[1]; int total() const { return parts[0]; } };
#endif
#ifdef FERRY_DEVICE_PASS
#define SPREAD(n) ((n) * 32)
using Real = float;
inline int batch(int n) { return n / 32; }
#else
#define SPREAD(n) ((n) * 8)
using Real = double;
inline int batch(int n) { return n / 8; }
#endif
inline int legal(int n) {
  const Real half = Real(n) / 2;
  return quadruple(n) + Sum{{n}}.total() + SPREAD(n) + batch(n) + static_cast<int>(half + Wide{n});
}

int launch_versions(std::vector<int>& y, int n) {
  ferry::offload(1, [&](int i) {
#ifndef __SSE2__
    y[i] = 0;
#endif
    y[i] = PADDED(n); // expected-error {{'PADDED(n)' has 3 on the host, but 0}}
  });
  ferry::offload(1, [&](int i) { y[i] = Row().lanes; });
  ferry::offload(1, [&](int i) { y[i] = Flags{unsigned(n)}.kind; });
  ferry::offload(1, [&](int i) { y[i] = clamped(n); });
  ferry::offload(1, [&](int i) { y[i] = scaled(n); });
  ferry::offload(1, [&](int i) { y[i] = Offset(-n) / 2; });
  ferry::offload(1, [&](int i) { y[i] = Pair{n, 0}.low; });
  ferry::offload(1, [&](int i) { y[i] = legal(n) + only_in_kernels(n) + UNROLLED(n); });
  return PADDED(n) + Row().lanes + Flags{1}.kind + clamped(n) + scaled(n) + Offset(n) + Pair{}.high + legal(n);
}

// A list that leaves out elements is compared as the compiler has completed it.
#define NOTHING {}
void lists_in_macros(int* y) {
  ferry::offload(8, [&](int i) { int cells[8] = NOTHING; y[i] = cells[i]; });
}
