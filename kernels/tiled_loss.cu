// Softmax cross-entropy on tiles of logits. A warp takes one span of one row and holds it in registers, so each pass
// touches every logit once and needs no barrier.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// `rows` tokens by `cols` words from `first_word`. Rows are `ld` apart, a multiple of 16 bytes; what lies between
// `cols` and `ld` may be anything.
template <typename T> struct Tile {
  T *logits;
  const long long *targets; // of these tokens
  unsigned rows, cols, ld, first_word;
  unsigned spans; // in a row
};

// Stands for sum * exp(top), the sum of the exponentials of some logits.
struct alignas(8) Partial {
  float top, sum;
};

template <typename T> struct alignas(16) Pack {
  static constexpr unsigned size = 16 / sizeof(T);
  T items[size];
};

// Below every logit, yet finite, so that a difference of two is never NaN.
constexpr float lowest = -1e30F;
constexpr float log2_e = 1.44269504F;

__device__ __forceinline__ float warp_max(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

template <typename F> __device__ __forceinline__ F warp_sum(F value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__device__ __forceinline__ unsigned warp_in_grid() { return blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32; }

// One lane's share of its warp's span: some packs, interleaved with the other lanes'.
template <typename T, unsigned Packs> struct Share {
  static constexpr unsigned stride = 32 * Pack<T>::size;
  unsigned row, span, first_col;
  T *line; // the row's logits
  Pack<T> packs[Packs];

  __device__ explicit Share(const Tile<T> &tile) {
    row = warp_in_grid() / tile.spans;
    span = warp_in_grid() % tile.spans;
    first_col = span * Packs * stride + threadIdx.x % 32 * Pack<T>::size;
    line = tile.logits + size_t(row) * tile.ld;
  }

  __device__ unsigned col(unsigned pack) const { return first_col + pack * stride; }
  __device__ Pack<T> &stored(unsigned pack) const { return *reinterpret_cast<Pack<T> *>(line + col(pack)); }

  // Columns past the tile's last read as minus infinity. They repeat the row's first pack, so no load is conditional.
  __device__ void load(unsigned cols) {
#pragma unroll
    for (unsigned i = 0; i < Packs; i++) packs[i] = *reinterpret_cast<Pack<T> *>(line + (col(i) < cols ? col(i) : 0));
    if (col(Packs - 1) + Pack<T>::size <= cols) return;
#pragma unroll
    for (unsigned i = 0; i < Packs; i++)
#pragma unroll
      for (unsigned j = 0; j < Pack<T>::size; j++)
        if (col(i) + j >= cols) packs[i].items[j] = T(-__int_as_float(0x7f800000));
  }

  // Whether this lane holds a column, which may be any number.
  __device__ bool holds(long long column, unsigned cols) const {
    if (column < first_col || column >= cols) return false;
    const unsigned offset = unsigned(column) - first_col;
    return offset < Packs * stride && offset % stride < Pack<T>::size;
  }
};

// Writes a Partial for each span to partials[row * slots + span], and each target's logit, if it is in this tile.
template <typename T, unsigned Packs>
__global__ void span_partials(Tile<T> tile, Partial *partials, unsigned slots, float *target_logits) {
  Share<T, Packs> share(tile);
  if (share.row >= tile.rows) return;
  const long long target = tile.targets[share.row] - tile.first_word;
  share.load(tile.cols);

  float top = lowest, sum = 0;
#pragma unroll
  for (const Pack<T> &pack : share.packs)
#pragma unroll
    for (const T &logit : pack.items) top = fmaxf(top, float(logit));
  top = warp_max(top);
#pragma unroll
  for (const Pack<T> &pack : share.packs)
#pragma unroll
    for (const T &logit : pack.items) sum += exp2f((float(logit) - top) * log2_e);
  sum = warp_sum(sum);

  if (threadIdx.x % 32 == 0) partials[size_t(share.row) * slots + share.span] = {top, sum};
  if (share.holds(target, tile.cols)) target_logits[share.row] = float(share.line[target]);
}

// A warp joins one row's partials into its log-sum-exp. `losses` comes in holding the targets' logits.
extern "C" __global__ void join_partials(const Partial *partials, unsigned rows, unsigned slots, float *log_sums,
                                         float *losses) {
  const unsigned row = warp_in_grid(), lane = threadIdx.x % 32;
  if (row >= rows) return;
  partials += size_t(row) * slots;
  float top = lowest, sum = 0;
  for (unsigned i = lane; i < slots; i += 32) top = fmaxf(top, partials[i].top);
  top = warp_max(top);
  for (unsigned i = lane; i < slots; i += 32) sum += partials[i].sum * expf(partials[i].top - top);
  sum = warp_sum(sum);
  if (lane != 0) return;
  log_sums[row] = top + logf(sum);
  losses[row] = top - losses[row] + logf(sum);
}

// Turns logits into scale * (softmax - one-hot), in place.
template <typename T, unsigned Packs> __global__ void to_gradient(Tile<T> tile, const float *log_sums, float scale) {
  Share<T, Packs> share(tile);
  if (share.row >= tile.rows) return;
  const long long target = tile.targets[share.row] - tile.first_word;
  const float log_sum = log_sums[share.row];
  share.load(tile.cols);
  const bool has_target = share.holds(target, tile.cols);
  const float target_logit = has_target ? float(share.line[target]) : 0.0F;

#pragma unroll
  for (unsigned i = 0; i < Packs; i++) {
#pragma unroll
    for (T &item : share.packs[i].items) item = T(scale * exp2f((float(item) - log_sum) * log2_e));
    if (share.col(i) < tile.cols) share.stored(i) = share.packs[i];
  }
  // The one is taken off before rounding: a confident prediction's gradient is a small difference.
  if (has_target) share.line[target] = T(scale * expm1f(target_logit - log_sum));
}

// One block of whole warps. The order of the sum is fixed, so the result repeats.
extern "C" __global__ void mean_loss(float *mean, const float *losses, unsigned count) {
  __shared__ double of_warp[32];
  double sum = 0;
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) sum += losses[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned i = 1; i < blockDim.x / 32; i++) sum += of_warp[i];
  *mean = float(sum / count);
}

// Rounds finished sums to the gradients' type, four a thread.
template <typename T> __global__ void round_sums(T *__restrict__ dst, const float *__restrict__ src, size_t count) {
  const size_t first = size_t(blockIdx.x) * blockDim.x * 4 + threadIdx.x;
  float sums[4] = {};
#pragma unroll
  for (unsigned i = 0; i < 4; i++)
    if (first + i * blockDim.x < count) sums[i] = src[first + i * blockDim.x];
#pragma unroll
  for (unsigned i = 0; i < 4; i++)
    if (first + i * blockDim.x < count) dst[first + i * blockDim.x] = T(sums[i]);
}

// Lists, in any order, the words that are the target of more than one token. `uses` and `found` start as zeros.
extern "C" __global__ void list_repeated(unsigned *words, unsigned *found, unsigned *uses, const long long *targets,
                                         unsigned tokens) {
  const unsigned token = blockIdx.x * blockDim.x + threadIdx.x;
  if (token < tokens && atomicAdd(&uses[targets[token]], 1U) == 1) words[atomicAdd(found, 1U)] = targets[token];
}

// Copies the column of each listed word that is in this tile to picked[row * width + its place in the list].
// A thread takes Rows rows of one column.
template <typename T, unsigned Rows>
__global__ void pick_columns(Tile<T> tile, T *picked, unsigned width, const unsigned *words, const unsigned *found) {
  const size_t thread = size_t(blockIdx.x) * blockDim.x + threadIdx.x, first_row = thread / width * Rows;
  const unsigned place = thread % width;
  if (place >= *found) return;
  const unsigned col = words[place] - tile.first_word; // wraps around for a word before the tile
  if (col >= tile.cols) return;
  T column[Rows] = {};
#pragma unroll
  for (unsigned i = 0; i < Rows; i++)
    if (first_row + i < tile.rows) column[i] = tile.logits[(first_row + i) * tile.ld + col];
#pragma unroll
  for (unsigned i = 0; i < Rows; i++)
    if (first_row + i < tile.rows) picked[(first_row + i) * width + place] = column[i];
}

// Block i replaces the i-th listed word's row of the gradient with row i of `sums`.
template <typename T>
__global__ void replace_rows(T *gradient, const float *sums, unsigned hidden, const unsigned *words,
                             const unsigned *found) {
  if (blockIdx.x >= *found) return;
  gradient += size_t(words[blockIdx.x]) * hidden;
  sums += size_t(blockIdx.x) * hidden;
  for (unsigned i = threadIdx.x; i < hidden; i += blockDim.x) gradient[i] = T(sums[i]);
}
