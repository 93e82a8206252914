// Positions in the tensors of a Walk. A vector has one number for each binding.

layout(push_constant) uniform constants { Walk walk; };

#define OF_EACH_OPERAND(FIELD)                                                  \
  ivec4(walk.operands[0].FIELD, walk.operands[1].FIELD, walk.operands[2].FIELD, \
        walk.operands[3].FIELD)
#define STRIDES(AXIS) OF_EACH_OPERAND(strides[AXIS])

// Finds a position on the first three axes. Returns false if the index lies beyond them.
bool locate_outer(int index, out ivec4 at) {
  at = OF_EACH_OPERAND(offset);
  if (walk.sizes[2] > 1) at += take(index, walk.sizes[2]) * STRIDES(2);
  if (walk.sizes[1] > 1) at += take(index, walk.sizes[1]) * STRIDES(1);
  at += index * STRIDES(0);
  return index < walk.sizes[0];
}

// Finds this invocation's run of four on the last axis, and how many elements remain from there.
bool locate_run(out ivec4 at, out int count) {
  int index = global_index();
  const int column = 4 * take(index, ceil_divide(walk.sizes[4], 4));
  const int row = take(index, walk.sizes[3]);
  const bool is_inside = locate_outer(index, at);
  at += row * STRIDES(3) + column * STRIDES(4);
  count = walk.sizes[4] - column;
  return is_inside;
}
