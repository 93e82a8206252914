// Products of matrices with any strides. The first three axes of the walk are the batch, and each
// operand's last two strides are those of its own rows and columns.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "bindings.glsl"
#include "functions.glsl"
#include "walk.glsl"

#define Row int

ivec4 start;

Row find_row(int row) { return start[1] + row * STRIDES(3)[1]; }

vec4 load_left(Row row, int quad) {
  const int stride = STRIDES(4)[1];
  return load_first(row + 4 * quad * stride, stride, walk.count - 4 * quad);
}

vec4 load_right(int depth, int column) {
  const int stride = STRIDES(4)[2];
  return load_second(start[2] + depth * STRIDES(3)[2] + column * stride, stride,
                     depth < walk.count ? walk.sizes[4] - column : 0);
}

void finish(int row, int column, vec4 sums) {
  const ivec4 strides = STRIDES(4);
  const ivec4 at = start + row * STRIDES(3) + column * strides;
  const int count = walk.sizes[4] - column;
  store(at[0], strides[0], count,
        apply_epilogue(sums, at[3], strides[3], count, walk.alpha, walk.beta));
}

#include "product.glsl"

void main() {
  int row;
  int column;
  if (!locate_outer(find_tile(walk.sizes[3], walk.sizes[4], row, column), start)) return;
  multiply(row, column, walk.sizes[3], walk.sizes[4], ceil_divide(walk.count, 4));
}
