// Runs a model or a pipeline that has one input of floats, on ones.
#include <stdio.h>
#include <stdlib.h>

#include "kerf/c_api.h"

#define MOST_AXES 8

static void require(KerfStatus status) {
  if (status == KERF_OK) return;
  fprintf(stderr, "%s\n", kerf_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: run_model MODEL.onnx\n");
    return 2;
  }
  const KerfOption options[] = {{"threads", "2"}};
  KerfSession* session;
  require(kerf_session_open(argv[1], options, 1, &session));

  const KerfModel* model;
  const KerfInfo* info;
  char name[256];
  int64_t shape[MOST_AXES];
  size_t rank;
  require(kerf_session_model(session, &model));
  require(kerf_model_input(model, 0, &info));
  require(kerf_info_name(info, &(KerfText){name, sizeof name, 0}));
  require(kerf_info_shape(info, shape, MOST_AXES, &rank));
  if (rank == KERF_UNKNOWN_RANK) rank = 0;

  size_t count = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == KERF_OPEN_SIZE) shape[axis] = 1;
    count *= (size_t)shape[axis];
  }
  float* ones = calloc(count, sizeof *ones);
  if (!ones) return 1;
  for (size_t i = 0; i < count; ++i) ones[i] = 1;

  const char* names[] = {name};
  KerfValue* input;
  KerfValue* output;
  require(kerf_tensor_borrow(KERF_FLOAT32, shape, rank, ones, count * sizeof *ones, &input));
  require(kerf_session_run(session, names, &input, 1, NULL, &output, 1, NULL));

  const void* results;
  require(kerf_value_count(output, &count));
  require(kerf_tensor_data(output, KERF_FLOAT32, &results));
  for (size_t i = 0; i < count && i < 10; ++i) printf("%g\n", ((const float*)results)[i]);

  kerf_value_release(output);
  kerf_value_release(input);
  kerf_session_release(session);
  free(ones);
  return 0;
}
