// The interpolation step of a radiation code. For each atmospheric column, layer and flavour (a pair
// of gases) it finds the cell and the weights of a later table lookup in temperature, log pressure
// and mixing fraction. Stored indices count from 1.
//
// `mapping` says which axis of the problem each axis of the thread block runs along:
//
//   mapping   x         y         z
//   0         layer     column    (each thread loops over the flavours)
//   1         column    layer     (each thread loops over the flavours)
//   2         flavour   column    layer
//   3         column    layer     flavour
//
// The grid has as many blocks as it takes to cover the problem; its shape does not matter.

#ifndef mapping
#define mapping 0
#define block_size_x 16
#define block_size_y 32
#define block_size_z 1
#endif

constexpr int GASES = 8, TEMPERATURES = 14, PRESSURES = 59, FRACTIONS = 9;
constexpr double COLDEST = 160.0, TEMPERATURE_STEP = 15.0;
constexpr double GROUND_LOG_PRESSURE = 11.60517, LOG_PRESSURE_STEP = -0.2, TROPOPAUSE_LOG_PRESSURE = 9.20517;
constexpr double SMALLEST_NORMAL = 2.2250738585072014e-308;

__device__ inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

// Inputs have the column fastest: temperature[c, l], pressure[c, l], amount[c, l, gas]; then
// pairs[2, f] and ratios[lower or upper, gas, temperature]. Outputs for a flavour have the order
// (mixing fraction, pressure, temperature, f, c, l), fastest first.
extern "C" __global__ void interpolation(
    int columns, int layers, int flavours, const double* __restrict__ temperature, const double* __restrict__ pressure,
    const double* __restrict__ amount, const int* __restrict__ pairs, const double* __restrict__ ratios,
    int* __restrict__ temperature_cell, int* __restrict__ pressure_cell, bool* __restrict__ is_lower,
    double* __restrict__ mixes, int* __restrict__ fraction_cell, double* __restrict__ minor, double* __restrict__ major) {
  const unsigned along_x = mapping == 0 ? layers : mapping == 2 ? flavours : columns;
  const unsigned along_y = mapping == 0 || mapping == 2 ? columns : layers;
  const unsigned blocks_x = (along_x + block_size_x - 1) / block_size_x;
  const unsigned blocks_y = (along_y + block_size_y - 1) / block_size_y;
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const int x = block % blocks_x * block_size_x + threadIdx.x;
  const int y = block / blocks_x % blocks_y * block_size_y + threadIdx.y;
  const int z = block / blocks_x / blocks_y * block_size_z + threadIdx.z;

  const int column = mapping == 0 || mapping == 2 ? y : x;
  const int layer = mapping == 0 ? x : mapping == 2 ? z : y;
  const int first = mapping < 2 ? 0 : mapping == 2 ? x : z;
  const int end = mapping < 2 ? flavours : first + 1;
  if (column >= columns || layer >= layers || first >= flavours) return;

  const size_t points = (size_t)columns * layers, point = column + (size_t)columns * layer;
  const double t = temperature[point], log_p = log(pressure[point]);
  const int t_cell = clamp((int)((t - (COLDEST - TEMPERATURE_STEP)) / TEMPERATURE_STEP), 1, TEMPERATURES - 1);
  const double t_weight = (t - (COLDEST + TEMPERATURE_STEP * (t_cell - 1))) / TEMPERATURE_STEP;
  const double p_place = 1.0 + (log_p - GROUND_LOG_PRESSURE) / LOG_PRESSURE_STEP;
  const int p_cell = clamp((int)p_place, 1, PRESSURES - 1);
  const double p_weight = p_place - p_cell;
  const bool lower = log_p > TROPOPAUSE_LOG_PRESSURE;
  if (first == 0) {
    temperature_cell[point] = t_cell;
    pressure_cell[point] = p_cell;
    is_lower[point] = lower;
  }

  for (int flavour = first; flavour < end; flavour++) {
    const int one = pairs[2 * flavour], other = pairs[2 * flavour + 1];
    const double own = amount[point + points * one], partner = amount[point + points * other];
    for (int side = 0; side < 2; side++) {
      const double* ratio = ratios + !lower + 2 * GASES * (t_cell - 1 + side);
      const double mix = own + partner * ratio[2 * one] / ratio[2 * other];
      const double place = (FRACTIONS - 1) * (mix > 2 * SMALLEST_NORMAL ? own / mix : 0.5);
      const double weight = place - (int)place, of_side = side ? t_weight : 1.0 - t_weight;
      const size_t at = side + 2 * (flavour + flavours * point);
      mixes[at] = mix;
      fraction_cell[at] = clamp((int)place + 1, 1, FRACTIONS - 1);
      for (int e = 0; e < 2; e++) {
        const double share = (e ? weight : 1.0 - weight) * of_side;
        minor[e + 2 * at] = share;
        major[e + 4 * at] = (1.0 - p_weight) * share;
        major[e + 2 + 4 * at] = p_weight * share;
      }
    }
  }
}
