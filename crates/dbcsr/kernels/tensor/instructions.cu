// The instructions that the tensor-core kernels need beyond CUDA C++, all of sm_80 and newer. The tests run the
// kernels on a CPU, with a stand-in for this file.
//
// The files of this folder are compiled behind ../smm.cu, whose stack and layouts they share, in the order:
// instructions, sums, groups, fragments, slabs.

namespace tensor {

// A warp multiplies tiles: 8 x 4 of A times 4 x 8 of B is added to 8 x 8 of C. Lane 4r + q holds A(r, q) and B(q, r),
// which are its fragments, and C(r, 2q) and C(r, 2q + 1).
__device__ __forceinline__ void multiply_tile(double (&c)[2], double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c[0]), "+d"(c[1]) : "d"(a), "d"(b));
}

#if __CUDA_ARCH__ >= 900
constexpr bool has_pair_instruction = true;
#else
constexpr bool has_pair_instruction = false;
#endif

// Two tiles that share their fragment of B. From sm_90 on they are one instruction, which takes no longer than one
// tile. The compiler refuses it below 64 registers a thread. The deeper instructions of sm_90 are only 1% faster.
template <int resident_threads>
__device__ __forceinline__ void multiply_pair(double (&c0)[2], double (&c1)[2], double a0, double a1, double b) {
  if constexpr (has_pair_instruction && resident_threads <= 65536 / 64) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(c0[0]), "+d"(c0[1]), "+d"(c1[0]), "+d"(c1[1]) : "d"(a0), "d"(a1), "d"(b));
  } else {
    multiply_tile(c0, a0, b);
    multiply_tile(c1, a1, b);
  }
}

// The same pointer, with its origin hidden. The compiler then keeps it, and folds constant offsets from it into the
// instructions. Otherwise it works out each address anew, which takes three times the instructions.
template <class T> __device__ __forceinline__ T* pinned(T* pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

// The lane's number, read anew. What follows from it is not worked out ahead, and so holds no registers meanwhile.
__device__ __forceinline__ int fresh_lane() {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  __builtin_assume(0 <= lane && lane < 32);
  return lane;
}

// As __ldg, for a pinned pointer.
__device__ __forceinline__ double load_global(const double* from) {
  double value;
  asm("ld.global.nc.f64 %0, [%1];" : "=d"(value) : "l"(from));
  return value;
}

// As atomicAdd, which does not know that a pinned pointer is to global memory.
__device__ __forceinline__ void add_global(double* to, double value) {
  asm volatile("red.global.add.f64 [%0], %1;" : : "l"(to), "d"(value));
}

// A place in shared memory, in bytes. It is pinned too.
using SharedAddress = unsigned;
__device__ __forceinline__ SharedAddress shared_address(double* pointer) {
  SharedAddress address = __cvta_generic_to_shared(pointer);
  asm("" : "+r"(address));
  return address;
}

// Starts copying one double, or two at a multiple of 16 bytes, from global to shared memory.
template <int doubles> __device__ __forceinline__ void start_copy(SharedAddress to, const double* from) {
  if constexpr (doubles == 2) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" : : "r"(to), "l"(from) : "memory");
  }
}

// Makes one batch of the copies that this thread has started since the last.
__device__ __forceinline__ void close_batch() { asm volatile("cp.async.commit_group;" : : : "memory"); }

// Waits until only this thread's latest batches are still under way.
template <int latest> __device__ __forceinline__ void await_batches() {
  asm volatile("cp.async.wait_group %0;" : : "n"(latest) : "memory");
}

}  // namespace tensor
