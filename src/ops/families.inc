// An entry for each file of operators, which defines `register_<name>`:
//   FAMILY(name, the operators that it registers, the parts that those may turn into)
// Parts come from composites and from rewrites. cmake/Operators.cmake reads this for a build with
// only some operators, and names the parts that every build has, which are not repeated here.
FAMILY(activation,
       "Clip Erf Exp GeGLU Gelu HardSigmoid HardSwish LeakyRelu Relu Sigmoid Sqrt SwiGLU Swish "
       "Tanh",
       "")
FAMILY(arithmetic, "Add Div Max Mean Min Mod Mul PRelu Pow Sub Sum", "")
FAMILY(attention, "Attention", "")
FAMILY(bit_packing, "Pack Unpack", "")
FAMILY(bitwise, "BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor", "")
FAMILY(block_formats, "DequantizePacked", "")
FAMILY(cast, "BitCast Cast CastLike", "")
FAMILY(categories,
       "ai.onnx.ml.CastMap ai.onnx.ml.CategoryMapper ai.onnx.ml.DictVectorizer "
       "ai.onnx.ml.LabelEncoder ai.onnx.ml.OneHotEncoder ai.onnx.ml.ZipMap",
       "")
FAMILY(channel_normalization,
       "BatchNormalization GroupNormalization InstanceNormalization LRN LpNormalization",
       "")
FAMILY(columns, "Col2Im DeformConv", "")
FAMILY(comparison, "And Equal Greater GreaterOrEqual Less LessOrEqual Or Where Xor", "")
FAMILY(concat, "Concat Split", "")
FAMILY(control_flow, "If Loop SequenceMap", "")
FAMILY(convolution, "Conv", "")
FAMILY(cumulative, "CumProd CumSum LogCumSumExp", "")
FAMILY(determinant, "Det", "")
FAMILY(einsum, "Einsum", "Expand Gather MatMul ReduceSum")
FAMILY(expand, "Expand Tile", "")
FAMILY(features,
       "ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.Binarizer ai.onnx.ml.FeatureVectorizer "
       "ai.onnx.ml.Imputer ai.onnx.ml.Normalizer ai.onnx.ml.Scaler",
       "")
FAMILY(flex_attention, "ai.onnx.preview.FlexAttention", "Attention MatMul Softmax")
FAMILY(fourier, "DFT STFT", "")
FAMILY(gather, "Compress Gather GatherElements GatherND", "")
FAMILY(generate, "Constant ConstantOfShape Range Shape Size", "")
FAMILY(grid_sample, "AffineGrid GridSample", "")
FAMILY(group_query_attention, "com.microsoft.GroupQueryAttention", "")
FAMILY(grouped_matmul, "GroupedMatMul", "")
FAMILY(integer_products, "ConvInteger MatMulInteger", "")
FAMILY(linear_models, "ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor", "")
FAMILY(linear_quantization, "DequantizeLinear DynamicQuantizeLinear QuantizeLinear",
       "com.microsoft.MatMulNBits")
FAMILY(losses, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "LogSoftmax")
FAMILY(matmul, "Gemm MatMul", "")
FAMILY(matmul_n_bits, "com.microsoft.MatMulNBits", "")
FAMILY(microsoft_attention,
       "com.microsoft.Attention com.microsoft.MultiHeadAttention com.microsoft.RotaryEmbedding",
       "And Attention Expand Gather Greater GreaterOrEqual Less LessOrEqual MatMul Or "
       "RotaryEmbedding Where")
FAMILY(microsoft_fused,
       "com.microsoft.BiasGelu com.microsoft.EmbedLayerNormalization com.microsoft.FastGelu "
       "com.microsoft.FusedConv com.microsoft.FusedGemm com.microsoft.FusedMatMul "
       "com.microsoft.Gelu com.microsoft.QuickGelu com.microsoft.SkipLayerNormalization "
       "com.microsoft.SkipSimplifiedLayerNormalization",
       "Conv Elu Equal Gather Gemm LayerNormalization Less MatMul RMSNormalization ReduceSum Selu "
       "Softplus Softsign ThresholdedRelu")
FAMILY(non_max_suppression, "NonMaxSuppression", "")
FAMILY(non_zero, "NonZero", "")
FAMILY(normalization,
       "LayerNormalization MeanVarianceNormalization RMSNormalization "
       "SimplifiedLayerNormalization",
       "ReduceMean")
FAMILY(pad, "Pad", "")
FAMILY(pooling, "AveragePool LpPool MaxPool MaxUnpool", "")
FAMILY(position_patterns, "EyeLike OneHot Trilu", "")
FAMILY(quantized_composites,
       "QLinearConv QLinearMatMul com.microsoft.DequantizeLinear "
       "com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat "
       "com.microsoft.QGemm com.microsoft.QLinearAdd com.microsoft.QLinearAveragePool "
       "com.microsoft.QLinearConcat com.microsoft.QLinearGlobalAveragePool "
       "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearMul com.microsoft.QLinearReduceMean "
       "com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax com.microsoft.QLinearWhere "
       "com.microsoft.QuantizeLinear",
       "AveragePool ConvInteger DequantizeLinear DynamicQuantizeLinear GlobalAveragePool "
       "MatMulInteger QuantizeLinear ReduceMean Softmax Where")
FAMILY(random,
       "Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform "
       "RandomUniformLike",
       "")
FAMILY(ranking, "ArgMax ArgMin Hardmax TopK", "")
FAMILY(rearrange, "CenterCropPad DepthToSpace ReverseSequence SpaceToDepth", "")
FAMILY(recurrent, "GRU LSTM RNN", "")
FAMILY(reduce,
       "GlobalAveragePool GlobalLpPool GlobalMaxPool ReduceL1 ReduceL2 ReduceLogSum "
       "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
       "LayerNormalization LogSoftmax RMSNormalization Softmax")
FAMILY(region_pooling, "MaxRoiPool RoiAlign", "")
FAMILY(reshape, "Flatten Identity Reshape Squeeze Unsqueeze", "")
FAMILY(resize, "Resize Upsample", "")
FAMILY(rotary, "RotaryEmbedding", "")
FAMILY(scan, "Scan", "")
FAMILY(scatter, "Scatter ScatterElements ScatterND TensorScatter", "")
FAMILY(sequence,
       "ConcatFromSequence Optional OptionalGetElement OptionalHasElement SequenceAt "
       "SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength "
       "SplitToSequence",
       "")
FAMILY(signal_filters, "BlackmanWindow HammingWindow HannWindow MelWeightMatrix", "")
FAMILY(slice, "Slice", "")
FAMILY(softmax, "LogSoftmax Softmax", "")
FAMILY(stateful, "CausalConvWithState LinearAttention", "")
FAMILY(strings, "RegexFullMatch StringConcat StringNormalizer StringSplit", "")
FAMILY(support_vectors, "ai.onnx.ml.SVMClassifier ai.onnx.ml.SVMRegressor", "")
FAMILY(tf_idf, "TfIdfVectorizer", "")
FAMILY(transpose, "Transpose", "")
FAMILY(transposed_convolution, "ConvTranspose", "")
FAMILY(tree_models,
       "ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier "
       "ai.onnx.ml.TreeEnsembleRegressor",
       "")
FAMILY(unary,
       "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Expm1 Floor IsInf IsNaN Log "
       "Log1p Mish Neg Not Reciprocal Round Selu Shrink Sign Sin Sinh Softplus Softsign Tan "
       "ThresholdedRelu",
       "")
FAMILY(unique, "Unique", "")
