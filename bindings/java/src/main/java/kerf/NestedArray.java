package kerf;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A Java array of any rank, seen as its innermost rows. A scalar is one row of one element. */
final class NestedArray {
  private static final int MOST_AXES = 255;

  final OnnxJavaType type;
  final long[] shape;
  final List<Object> rows = new ArrayList<>();
  private final Object array;

  private NestedArray(Object array, OnnxJavaType type, long[] shape) throws OrtException {
    this.array = array;
    this.type = type;
    this.shape = shape;
    collectRows(array, 0);
  }

  /** Throws unless `data` is a boxed scalar, a string, or a rectangular array. */
  static NestedArray of(Object data) throws OrtException {
    if (data == null) {
      throw OrtException.invalid("the data is null; give an array");
    }
    if (!data.getClass().isArray()) {
      OnnxJavaType type = typeOf(unboxed(data), data);
      Object row = Array.newInstance(type.clazz, 1);
      Array.set(row, 0, data);
      return new NestedArray(row, type, new long[0]);
    }
    Class<?> element = data.getClass();
    int rank = 0;
    for (; element.isArray(); element = element.getComponentType()) {
      rank++;
    }
    long[] shape = new long[rank];
    Object first = data;
    for (int axis = 0; axis < rank && first != null; axis++) {
      shape[axis] = Array.getLength(first);
      first = shape[axis] > 0 ? Array.get(first, 0) : null;
    }
    return new NestedArray(data, typeOf(element, data), shape);
  }

  static NestedArray allocate(OnnxJavaType type, long[] shape) throws OrtException {
    int[] sizes = new int[Math.max(shape.length, 1)];
    sizes[0] = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      sizes[axis] = (int) shape[axis];
      if (sizes[axis] != shape[axis] || axis >= MOST_AXES) {
        throw OrtException.invalid(
            "no Java array has the shape %s; read a buffer", Arrays.toString(shape));
      }
    }
    return new NestedArray(Array.newInstance(type.clazz, sizes), type, shape);
  }

  /** The array, or a boxed scalar. */
  Object value() {
    return shape.length == 0 ? Array.get(array, 0) : array;
  }

  long count() {
    return rows.isEmpty() ? 0 : (long) rows.size() * Array.getLength(rows.get(0));
  }

  private void collectRows(Object part, int axis) throws OrtException {
    if (part == null) {
      throw OrtException.invalid("the array has null at depth %d; fill in every row", axis);
    }
    if (axis < shape.length && Array.getLength(part) != shape[axis]) {
      throw OrtException.invalid(
          "the array is ragged: axis %d has the sizes %d and %d; pad its rows to one length",
          axis, shape[axis], Array.getLength(part));
    }
    if (axis + 1 >= shape.length) {
      rows.add(part);
      return;
    }
    for (Object inner : (Object[]) part) {
      collectRows(inner, axis + 1);
    }
  }

  private static OnnxJavaType typeOf(Class<?> element, Object data) throws OrtException {
    OnnxJavaType type = OnnxJavaType.mapFromClass(element);
    if (type == OnnxJavaType.UNKNOWN) {
      throw OrtException.invalid(
          "no tensor can be made of %s; give an array of primitive numbers, booleans or strings",
          data.getClass().getSimpleName());
    }
    return type;
  }

  private static Class<?> unboxed(Object scalar) {
    Class<?>[] boxes = {
      Float.class, Double.class, Byte.class, Short.class, Integer.class, Long.class, Boolean.class
    };
    Class<?>[] primitives = {
      float.class, double.class, byte.class, short.class, int.class, long.class, boolean.class
    };
    int index = Arrays.asList(boxes).indexOf(scalar.getClass());
    return index < 0 ? scalar.getClass() : primitives[index];
  }
}
