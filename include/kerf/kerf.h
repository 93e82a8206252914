#pragma once

/// All of Kerf's C++ API. Every function reports failure by throwing kerf::Error.

#include "kerf/benchmark.h"
#include "kerf/byte_size.h"
#include "kerf/check.h"
#include "kerf/compare.h"
#include "kerf/convert.h"
#include "kerf/custom_operator.h"
#include "kerf/diff.h"
#include "kerf/error.h"
#include "kerf/model.h"
#include "kerf/model_editor.h"
#include "kerf/optimize.h"
#include "kerf/pipeline.h"
#include "kerf/reports.h"
#include "kerf/result_stream.h"
#include "kerf/session.h"
#include "kerf/split.h"
#include "kerf/tensor.h"
#include "kerf/tensor_files.h"
#include "kerf/text.h"
#include "kerf/verification.h"
