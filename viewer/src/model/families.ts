import type { NodeData } from "../data";

/** The first pattern that fits decides. Each family has a colour in styles/theme.css. */
const PATTERNS = {
  quantization: /(Qu|Dequ)antizeLinear$/,
  convolution: /Conv/,
  linear: /MatMul|Gemm|Einsum|^Linear|^SVM|^TreeEnsemble/,
  attention: /Attention|Rotary|^(LSTM|GRU|RNN)$/,
  normalization: /Norm|^LRN$/,
  activation: /[Ee]lu$|Sigmoid|Swish|max$|^(Tanh|Softplus|Softsign|Mish|Clip|Erf)$/,
  pooling: /Pool|^Reduce|^Arg|^(TopK|CumSum|Resize|Upsample|GridSample|RoiAlign)$/,
  arithmetic:
    /^(Add|Sub|Mul|Div|Pow|Sqrt|Exp|Log|Neg|Abs|Reciprocal|Sum|Mean|Min|Max|Mod|Floor|Ceil|Round|Sign|A?([Ss]in|[Cc]os|[Tt]an)h?|And|Or|Xor|Not|Equal|Less.*|Greater.*|Where|Is.*|Bit.*)$/,
  movement:
    /^(Concat|Split|Slice|Gather.*|Scatter.*|Transpose|Reshape|Flatten|Squeeze|Unsqueeze|Expand|Tile|Pad|.*ToSpace|.*ToDepth|Cast.*|Identity|Dropout|Trilu|OneHot|Compress|NonZero|Sequence.*)$/,
  shape: /^(Shape|Size|Constant.*|Range|EyeLike)$/,
} as const;

export type Family = keyof typeof PATTERNS | "control" | "other";

export function familyOf(node: NodeData): Family {
  if (node.bodies) return "control";
  const found = Object.entries(PATTERNS).find(([, pattern]) => pattern.test(node.op));
  return (found?.[0] ?? "other") as Family;
}
