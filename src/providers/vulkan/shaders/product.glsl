// The loops of a matrix product. The depth counts quads, which are runs of four. The includer has:
//
//   Row find_row(int row)
//   vec4 load_left(Row row, int quad)                Zeros beyond the matrix.
//   vec4 load_right(int depth, int column)           Four columns, and zeros beyond the matrix.
//   void finish(int row, int column, vec4 sums)      Called only inside the result.

const bool kIsTiled = kVariant != kSingleRow;
const int kTileColumns = kIsTiled ? kVariant : kSingleRowColumns;
// The invocations of a workgroup form a grid, and each has four columns.
const int kAcross = kTileColumns / 4;
const int kDown = kGroupSize / kAcross;
const int kOwnRows = kTileRows / kDown;
const int kMostOwnRows = 8;
const int kTileQuads = 4;

// One vector of padding spreads the quads of a row over the banks.
shared vec4 left_tile[kTileQuads][kTileRows + 1];
shared vec4 right_tile[4 * kTileQuads * 16];

// Each invocation keeps up to 8 by 4 sums in registers, while the workgroup moves 16 steps of the
// depth at a time through shared memory.
void multiply_tile(int first_row, int first_column, int rows, int columns, int quads) {
  const int own = local_index();
  const int across = own % kAcross;
  const int down = own / kAcross;
  const int loaded_quad = own % kTileQuads;
  const int loaded_row = own / kTileQuads;
  const Row upper = find_row(min(first_row + loaded_row, rows - 1));
  const Row lower = find_row(min(first_row + loaded_row + kTileRows / 2, rows - 1));

  vec4 sums[kMostOwnRows];
  [[unroll]] for (int i = 0; i < kOwnRows; ++i) sums[i] = vec4(0);
  for (int quad = 0; quad < quads; quad += kTileQuads) {
    left_tile[loaded_quad][loaded_row] = load_left(upper, quad + loaded_quad);
    left_tile[loaded_quad][loaded_row + kTileRows / 2] = load_left(lower, quad + loaded_quad);
    [[unroll]] for (int depth = 0; depth < 4 * kTileQuads; depth += kDown) {
      if (depth + down < 4 * kTileQuads) {
        right_tile[depth * kAcross + own] =
            load_right(4 * quad + depth + down, first_column + 4 * across);
      }
    }
    barrier();
    [[unroll]] for (int k = 0; k < kTileQuads; ++k) {
      const int at = 4 * k * kAcross + across;
      const mat4 right = mat4(right_tile[at], right_tile[at + kAcross],
                              right_tile[at + 2 * kAcross], right_tile[at + 3 * kAcross]);
      [[unroll]] for (int i = 0; i < kOwnRows; ++i) {
        const vec4 left = left_tile[k][down + i * kDown];
        [[unroll]] for (int j = 0; j < 4; ++j) sums[i] += right[j] * left[j];
      }
    }
    barrier();
  }

  const int column = first_column + 4 * across;
  [[unroll]] for (int i = 0; i < kOwnRows; ++i) {
    const int row = first_row + down + i * kDown;
    if (row < rows && column < columns) finish(row, column, sums[i]);
  }
}

// With few rows, a tile would be mostly empty, and only the depth has work for all invocations.
void multiply_row(int row, int first_column, int columns, int quads) {
  const int own = local_index();
  const int column = first_column + 4 * (own % kAcross);
  const Row source = find_row(row);
  vec4 sums = vec4(0);
  for (int quad = own / kAcross; quad < quads; quad += kDown) {
    const vec4 left = load_left(source, quad);
    [[unroll]] for (int j = 0; j < 4; ++j) sums += load_right(4 * quad + j, column) * left[j];
  }
  right_tile[own] = sums;
  barrier();
  if (own >= kAcross || column >= columns) return;
  for (int i = 1; i < kDown; ++i) sums += right_tile[own + i * kAcross];
  finish(row, column, sums);
}

// Gives this workgroup's first row and column, and returns the index of its matrix.
int find_tile(int rows, int columns, out int row, out int column) {
  const int tile_rows = kIsTiled ? kTileRows : 1;
  int index = group_index();
  column = kTileColumns * take(index, ceil_divide(columns, kTileColumns));
  row = tile_rows * take(index, ceil_divide(rows, tile_rows));
  return index;
}

void multiply(int row, int column, int rows, int columns, int quads) {
  if (kIsTiled) {
    multiply_tile(row, column, rows, columns, quads);
  } else {
    multiply_row(row, column, columns, quads);
  }
}
