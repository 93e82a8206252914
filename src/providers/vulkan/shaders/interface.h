// What the host and the shaders agree on. It is compiled both as C++ and as GLSL.
//
// Every shader stays within the least that Vulkan guarantees: four storage buffers, 128 bytes of
// push constants, 128 invocations in a workgroup, and 16 KiB of shared memory. Binding 0 is the
// result, and the others are its sources. Offsets and strides count floats.
#ifdef __cplusplus
#pragma once
namespace kerf::vulkan {
#endif

const int kGroupSize = 128;
const int kBindings = 4;

// Functions of one number, for the specialization constant `kFunction`. These are in the order of
// kernels::Activation::Kind, and take its alpha and beta.
const int kIdentity = 0;
const int kClamp = 1;
const int kLeakyRelu = 2;
const int kHardSigmoid = 3;
const int kHardSwish = 4;
const int kSigmoid = 5;
const int kSwish = 6;
const int kTanh = 7;
const int kGelu = 8;
const int kGeluTanh = 9;
const int kExp = 10;
const int kErf = 11;
const int kSqrt = 12;
// And these are not.
const int kNegate = 13;
const int kAbsolute = 14;
const int kReciprocal = 15;
const int kFloor = 16;
const int kCeiling = 17;
const int kRound = 18;
const int kLogarithm = 19;
const int kSoftplus = 20;
const int kMish = 21;
const int kSelu = 22;  // alpha * x above zero, and else beta * (e^x - 1).
const int kCelu = 23;
const int kSoftsign = 24;
const int kIsNan = 25;
const int kRoundToHalf = 26;

// What elementwise.comp makes of its sources a, b and c, as its `kVariant`.
const int kCopy = 0;
const int kAdd = 1;
const int kSubtract = 2;
const int kMultiply = 3;
const int kDivide = 4;
const int kMinimum = 5;
const int kMaximum = 6;
const int kRectify = 7;
const int kPower = 8;
const int kLess = 9;
const int kEqual = 10;
const int kMultiplyAdd = 11;  // This and the following read c.
const int kSelect = 12;
const int kQuantize = 13;
const int kDequantize = 14;

// The variants of lines.comp. These reduce a line to one number.
const int kSum = 0;
const int kMean = 1;
const int kProduct = 2;
const int kLeast = 3;
const int kGreatest = 4;
const int kSumOfMagnitudes = 5;
const int kSumOfSquares = 6;
const int kLogOfSumOfExponentials = 7;
// And these give a whole line.
const int kSoftmax = 8;
const int kLogSoftmax = 9;
const int kStandardize = 10;
const int kDivideByRootMeanSquare = 11;

// The variants of pooling.comp.
const int kPoolMaximum = 0;
const int kPoolAverage = 1;

// The variant of a matrix product is the number of columns in its tile: 16, 32 or 64. Or else it is
// this, for which a workgroup takes 32 columns of a single row, and divides the depth.
const int kSingleRow = 0;
const int kSingleRowColumns = 32;
const int kTileRows = 64;

/// The neighbours in a row that one invocation of depthwise.comp computes.
const int kDepthwisePixels = 4;

// Where an epilogue adds its residual, for the specialization constant `kResidual`.
const int kNoResidual = 0;
const int kResidualBeforeFunction = 1;
const int kResidualAfterFunction = 2;

/// In the table of resample.comp, in place of an offset: the result is alpha.
const int kOutside = 0x7FFFFFFF;

const int kWalkAxes = 5;

struct Operand {
  int offset;
  int strides[kWalkAxes];
};

/// The push constants of the shaders that take tensors of any rank.
struct Walk {
  int sizes[kWalkAxes];
  Operand operands[kBindings];
  float alpha;
  float beta;
  /// A product's depth, a resampling's taps, or the invocations that share a line.
  int count;
};

/// Output position p reads input position p * stride + tap * dilation - padding.
struct Slide {
  int inputs;
  int outputs;
  int taps;
  int stride;
  int dilation;
  int padding;
};

/// Where the first channel of each pixel lies.
struct Pixels {
  int offset;
  int image;
  int y;
  int x;
};

struct Window {
  Slide y;
  Slide x;
  Pixels result;
  Pixels source;
  /// Of the source. It is 1 for the others.
  int channel_stride;
  int images;
  /// Of the result, in one group.
  int channels;
};

/// The filter of each group is a matrix whose rows are padded to whole vectors. The first row is
/// the bias, and each tap then has a row for each input channel. Unless the convolution is
/// depthwise, those are padded to a multiple of four.
struct Convolution {
  Window window;
  Pixels residual;
  int groups;
  /// In one group.
  int input_channels;
  float alpha;
  float beta;
};

/// An average divides by the number of its taps from `first` up to `end`.
struct Pooling {
  Window window;
  int first_y;
  int first_x;
  int end_y;
  int end_x;
};

#ifdef __cplusplus
}  // namespace kerf::vulkan
#endif
