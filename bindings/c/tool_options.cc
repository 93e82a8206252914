#include <utility>

#include "boundary.h"
#include "kerf/byte_size.h"
#include "kerf/tensor_files.h"
#include "kerf/text.h"
#include "tools.h"

namespace kerf::c {
namespace {

/// Reads a value of the form NAME=VALUE, whose equals sign is at `sign`.
Option assignment_at(const Option& option, size_t sign) {
  if (sign == std::string::npos) option.refuse_value("NAME=VALUE");
  return {option.value.substr(0, sign), option.value.substr(sign + 1)};
}

/// The file's only tensor, or else the one that has the input's name.
Tensor load_input(const Option& input) {
  const TensorMap tensors = load_tensors(input.value);
  const auto found = tensors.size() == 1 ? tensors.begin() : tensors.find(input.name);
  if (found == tensors.end()) {
    refuse(in_quotes(input.value) + " has no array " + in_quotes(input.name) +
           "; give a file that has it, or only one");
  }
  return found->second;
}

// Each of these takes an option of its kind, or else returns false.

bool take_size(const Option& option, SampleOptions& samples) {
  const auto& [name, value] = option;
  if (name == "shape") {
    const Option shape = assignment_at(option, value.rfind('='));
    samples.shapes[shape.name] = parse_shape(shape.value);
  } else if (name == "dim") {
    const Option axis = assignment_at(option, value.rfind('='));
    samples.dims[axis.name] = axis.integer();
  } else {
    return false;
  }
  return true;
}

bool take_verify_option(const Option& option, VerifyOptions& verify) {
  const auto& [name, value] = option;
  if (name == "verify") {
    verify.enabled = option.flag();
  } else if (name == "tolerance") {
    verify.tolerance = option.number();
  } else if (name == "threads") {
    verify.threads = option.integer();
  } else if (name == "seed") {
    verify.samples.seed = option.count();
  } else if (name == "input") {
    const Option input = assignment_at(option, value.find('='));
    verify.samples.given[input.name] = load_input(input);
  } else {
    return take_size(option, verify.samples);
  }
  return true;
}

bool take_split_option(const Option& option, SplitOptions& split) {
  const auto& [name, value] = option;
  if (name == "parts") {
    split.parts = option.integer();
  } else if (name == "balance") {
    split.balance = parse_balance(value);
  } else if (name == "at") {
    split.at.push_back(value);
  } else if (name == "by_op") {
    split.by_op.push_back(value);
  } else if (name == "supported_op") {
    split.supported_ops.push_back(value);
  } else if (name == "memory") {
    split.memory.push_back(parse_size(value));
  } else if (name == "fp16" && value == "all") {
    split.fp16_all = true;
  } else if (name == "fp16") {
    split.fp16.push_back(option.integer());
  } else if (name == "optimize") {
    split.optimize = option.flag();
  } else if (name == "output_shape") {
    split.output_shapes.push_back(parse_output_shape(value));
  } else if (name == "keeps_node_names") {
    split.keeps_node_names = option.flag();
  } else if (name == "drops_first_stage") {
    split.drops_first_stage = option.flag();
  } else if (name == "surveys") {
    split.surveys = option.flag();
  } else {
    return false;
  }
  return true;
}

bool take_convert_option(const Option& option, ConvertOptions& convert) {
  const auto& [name, value] = option;
  if (name == "opset") {
    convert.opset = option.integer();
  } else if (name == "fp16") {
    convert.fp16 = option.flag();
  } else if (name == "fp16_io") {
    convert.fp16_io = option.flag();
  } else if (name == "keep_fp32") {
    convert.keep_fp32.push_back(value);
  } else if (name == "dynamic") {
    convert.dynamic.push_back(parse_dynamic_axis(value));
  } else if (name == "replace_resize") {
    convert.replace_resize = option.flag();
  } else if (name == "infer_shapes") {
    convert.infer_shapes = option.flag();
  } else if (name == "external_data") {
    convert.external_data = option.flag();
  } else if (name == "metadata") {
    const Option entry = assignment_at(option, value.find('='));
    convert.metadata[entry.name] = entry.value;
  } else {
    return take_verify_option(option, convert.verify);
  }
  return true;
}

bool take_quantize_option(const Option& option, QuantizeOptions& quantize) {
  const auto& [name, value] = option;
  if (name == "calibrate") {
    quantize.calibration_folder = value;
  } else if (name == "dynamic") {
    quantize.dynamic = option.flag();
  } else if (name == "keep_fp32") {
    quantize.keep_fp32.push_back(value);
  } else if (name == "keep_worst") {
    quantize.keep_worst = option.count();
  } else if (name == "per_tensor") {
    quantize.per_tensor = option.flag();
  } else if (name == "full_range") {
    quantize.full_range = option.flag();
  } else {
    return take_verify_option(option, quantize.verify);
  }
  return true;
}

}  // namespace

SummaryOptions summary_options(const std::vector<Option>& options) {
  SummaryOptions summary;
  for (const Option& option : options) {
    if (option.name == "nodes") {
      summary.lists_nodes = option.flag();
    } else if (option.name == "weights") {
      summary.weights = option.value;
    } else if (option.name == "threads") {
      summary.session.threads = option.integer();
    } else if (!take_size(option, summary.samples)) {
      option.refuse_name("a summary");
    }
  }
  return summary;
}

SplitOptions split_options(const std::vector<Option>& options) {
  SplitOptions split;
  VerifyOptions verify;
  for (const Option& option : options) {
    if (!take_split_option(option, split) && !take_verify_option(option, verify))
      option.refuse_name("a split");
  }
  split.verify = verify.enabled;
  split.tolerance = verify.tolerance;
  split.threads = verify.threads;
  split.samples = std::move(verify.samples);
  return split;
}

OptimizeOptions optimize_options(const std::vector<Option>& options) {
  OptimizeOptions optimize;
  for (const Option& option : options) {
    if (!take_verify_option(option, optimize.verify)) option.refuse_name("optimizing");
  }
  return optimize;
}

ConvertOptions convert_options(const std::vector<Option>& options) {
  ConvertOptions convert;
  for (const Option& option : options) {
    if (!take_convert_option(option, convert)) option.refuse_name("converting");
  }
  // Here a shape changes the model, and not only what it is tried with.
  std::swap(convert.shapes, convert.verify.samples.shapes);
  return convert;
}

QuantizeOptions quantize_options(const std::vector<Option>& options) {
  QuantizeOptions quantize;
  for (const Option& option : options) {
    if (!take_quantize_option(option, quantize)) option.refuse_name("quantizing");
  }
  return quantize;
}

SealCheck seal_check(const std::vector<Option>& options) {
  SealCheck check;
  for (const Option& option : options) {
    if (option.name == "sha256") {
      check.sha256 = option.value;
    } else if (option.name == "md5") {
      check.md5 = option.value;
    } else if (option.name == "public_key") {
      check.public_key = option.value;
    } else {
      option.refuse_name("verifying");
    }
  }
  return check;
}

}  // namespace kerf::c
