// One line for each file of operators. The file defines `register_<name>`.
#include "ops/families/core.inc"
#include "ops/families/math.inc"
#include "ops/families/movement.inc"
#include "ops/families/spatial.inc"
#include "ops/families/attention.inc"
#include "ops/families/quantization.inc"
#include "ops/families/classical.inc"
