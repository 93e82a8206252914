#pragma once

/// Kerf's C API, in C99. Later versions only add to it: no function, number or struct changes.
///
/// - A function returns KERF_OK, or another status whose cause kerf_last_error() tells.
/// - A pointer may be NULL only where its function says so, or if it is an array of no items.
/// - A function that gives a `Handle**` sets it to NULL on failure. The caller releases that handle
///   once, in any order with others. Releasing NULL does nothing.
/// - A `const Handle**` is only lent: it lasts as long as the handle that it came from.
/// - Any number of threads may use a handle at once, until one of them releases it.
/// - Text is UTF-8. Kerf keeps no pointer of the caller's, unless a function says so.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kerf/export.h"

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

// ---- Versions, errors and text ----

/// It rises whenever something is added.
#define KERF_C_API_VERSION 2

/// The KERF_C_API_VERSION of the library that is loaded.
KERF_API uint32_t kerf_c_api_version(void);
/// The library's version, such as "0.1.0".
KERF_API const char* kerf_version(void);

typedef int32_t KerfStatus;
enum {
  KERF_OK = 0,
  KERF_FILE_ERROR = 1,        ///< A file cannot be found, read or written.
  KERF_INVALID_MODEL = 2,     ///< A model or pipeline breaks the rules of its format.
  KERF_INVALID_INPUT = 3,     ///< A tensor has the wrong name, type, shape or values for the model.
  KERF_INVALID_ARGUMENT = 4,  ///< An option or argument makes no sense.
  KERF_UNSUPPORTED = 5,       ///< The request is valid, but Kerf cannot carry it out.
  KERF_MISMATCH = 6,          ///< Two results or digests that must agree do not.
  KERF_OUT_OF_MEMORY = 7,
  KERF_INTERNAL_ERROR = 8,
  KERF_CANCELLED = 9,         ///< The work was cancelled, or reached its time limit.
  KERF_BUFFER_TOO_SMALL = 10  ///< The size that is needed has been written in place of the result.
};

/// The cause and the remedy of this thread's last failure, or "". It lasts until the next one.
KERF_API const char* kerf_last_error(void);

/// The caller's buffer for a text, which Kerf ends with a zero. `length` is set without that zero,
/// even if the buffer is too small, so `{NULL, 0, 0}` asks for the length.
typedef struct KerfText {
  char* data;
  size_t capacity;
  size_t length;
} KerfText;

/// Such as `{"threads", "2"}`. docs/c.md lists them. An unknown name is an error.
typedef struct KerfOption {
  const char* name;
  const char* value;
} KerfOption;

// ---- Values ----

/// Numbered as in ONNX. An element of under 8 bits lies in the low bits of a byte of its own, and a
/// KERF_BOOL is a byte of 0 or 1.
typedef int32_t KerfType;
enum {
  KERF_UNDEFINED = 0,
  KERF_FLOAT32 = 1,
  KERF_UINT8 = 2,
  KERF_INT8 = 3,
  KERF_UINT16 = 4,
  KERF_INT16 = 5,
  KERF_INT32 = 6,
  KERF_INT64 = 7,
  KERF_STRING = 8,
  KERF_BOOL = 9,
  KERF_FLOAT16 = 10,
  KERF_FLOAT64 = 11,
  KERF_UINT32 = 12,
  KERF_UINT64 = 13,
  KERF_COMPLEX64 = 14,
  KERF_COMPLEX128 = 15,
  KERF_BFLOAT16 = 16,
  KERF_FLOAT8_E4M3FN = 17,
  KERF_FLOAT8_E4M3FNUZ = 18,
  KERF_FLOAT8_E5M2 = 19,
  KERF_FLOAT8_E5M2FNUZ = 20,
  KERF_UINT4 = 21,
  KERF_INT4 = 22,
  KERF_FLOAT4_E2M1 = 23,
  KERF_FLOAT8_E8M0 = 24,
  KERF_UINT2 = 25,
  KERF_INT2 = 26,
  KERF_FLOAT6_E2M3 = 27,
  KERF_FLOAT6_E3M2 = 28,
  KERF_SEQUENCE = 64,
  KERF_MAP = 65,
  KERF_NONE = 66  ///< An optional that has no value. One that has is just that value.
};

/// A dense row-major tensor, a sequence, a map, or none.
typedef struct KerfValue KerfValue;

/// A tensor that holds a copy of `data`, whose `size` in bytes must be that of the shape.
KERF_API KerfStatus kerf_tensor_create(KerfType type, const int64_t* shape, size_t rank,
                                       const void* data, size_t size, KerfValue** tensor);
/// The same without a copy: each run reads what `data` holds then. It must outlive the tensor.
KERF_API KerfStatus kerf_tensor_borrow(KerfType type, const int64_t* shape, size_t rank,
                                       const void* data, size_t size, KerfValue** tensor);
/// The same, and kerf_session_run_into() may write to it.
KERF_API KerfStatus kerf_tensor_wrap(KerfType type, const int64_t* shape, size_t rank, void* data,
                                     size_t size, KerfValue** tensor);
/// Copies `count` strings. `lengths` may be NULL if a zero ends each.
KERF_API KerfStatus kerf_tensor_of_strings(const int64_t* shape, size_t rank,
                                           const char* const* strings, const size_t* lengths,
                                           size_t count, KerfValue** tensor);
/// Copies the items, which are of one type.
KERF_API KerfStatus kerf_sequence_create(KerfValue* const* items, size_t count,
                                         KerfValue** sequence);
/// Copies the keys and the values, which are tensors with one axis of one size.
KERF_API KerfStatus kerf_map_create(const KerfValue* keys, const KerfValue* values,
                                    KerfValue** map);
KERF_API KerfStatus kerf_none_create(KerfValue** none);
KERF_API void kerf_value_release(KerfValue* value);

KERF_API KerfStatus kerf_value_type(const KerfValue* value, KerfType* type);
/// The elements of a tensor or the items of a sequence. A map has 2 items: its keys and its values.
KERF_API KerfStatus kerf_value_count(const KerfValue* value, size_t* count);
KERF_API KerfStatus kerf_value_item(const KerfValue* value, size_t index, const KerfValue** item);

/// `shape` has room for `capacity` axes.
KERF_API KerfStatus kerf_tensor_shape(const KerfValue* tensor, int64_t* shape, size_t capacity,
                                      size_t* rank);
/// Lends the elements, which must be of `type`.
KERF_API KerfStatus kerf_tensor_data(const KerfValue* tensor, KerfType type, const void** data);
/// Copies the elements to a buffer of `capacity` bytes, and sets `size` to the bytes that they
/// take.
KERF_API KerfStatus kerf_tensor_read(const KerfValue* tensor, void* buffer, size_t capacity,
                                     size_t* size);
KERF_API KerfStatus kerf_tensor_string(const KerfValue* tensor, size_t index, KerfText* text);

// ---- What is known of a value before it is computed ----

typedef struct KerfInfo KerfInfo;

#define KERF_UNKNOWN_RANK SIZE_MAX
/// The size of an axis that the model leaves open.
#define KERF_OPEN_SIZE (-1)

KERF_API KerfStatus kerf_info_name(const KerfInfo* info, KerfText* name);
KERF_API KerfStatus kerf_info_type(const KerfInfo* info, KerfType* type);
/// As kerf_tensor_shape(), but with KERF_OPEN_SIZE and KERF_UNKNOWN_RANK.
KERF_API KerfStatus kerf_info_shape(const KerfInfo* info, int64_t* shape, size_t capacity,
                                    size_t* rank);
/// Such as "batch", or "".
KERF_API KerfStatus kerf_info_axis_name(const KerfInfo* info, size_t axis, KerfText* name);
/// Whether the value may be KERF_NONE.
KERF_API KerfStatus kerf_info_is_optional(const KerfInfo* info, bool* is_optional);
/// Part 0 of a sequence is what it holds. Parts 0 and 1 of a map are its keys and its values.
KERF_API KerfStatus kerf_info_part(const KerfInfo* info, size_t index, const KerfInfo** part);
/// Such as "float32[batch, 3, 224, 224]".
KERF_API KerfStatus kerf_info_describe(const KerfInfo* info, KerfText* text);

// ---- Models and pipelines ----

/// A model, or a pipeline of several. It never changes.
typedef struct KerfModel KerfModel;

/// Opens a model, an encrypted file, a pipeline.json or the folder that has one. The options are
/// those of a session that say what to trust. The files are mapped: do not overwrite them in place.
KERF_API KerfStatus kerf_model_open(const char* path, const KerfOption* options,
                                    size_t option_count, KerfModel** model);
/// Copies a model that has all its weights inside.
KERF_API KerfStatus kerf_model_from_bytes(const void* bytes, size_t size, KerfModel** model);
/// Maps such a model from part of an open file, as an Android asset is. A length of 0 stands for
/// the rest of the file. The descriptor may be closed at once.
KERF_API KerfStatus kerf_model_from_descriptor(int descriptor, uint64_t offset, uint64_t length,
                                               KerfModel** model);
KERF_API void kerf_model_release(KerfModel* model);

KERF_API KerfStatus kerf_model_input_count(const KerfModel* model, size_t* count);
KERF_API KerfStatus kerf_model_input(const KerfModel* model, size_t index, const KerfInfo** info);
KERF_API KerfStatus kerf_model_output_count(const KerfModel* model, size_t* count);
KERF_API KerfStatus kerf_model_output(const KerfModel* model, size_t index, const KerfInfo** info);

/// `name` is "producer_name", "producer_version", "graph_name", "domain", "description", "version",
/// "ir_version" or "opset". A pipeline has the properties and the metadata of its first stage.
KERF_API KerfStatus kerf_model_property(const KerfModel* model, const char* name, KerfText* value);
KERF_API KerfStatus kerf_model_metadata_count(const KerfModel* model, size_t* count);
/// The entries are in the order of their keys.
KERF_API KerfStatus kerf_model_metadata(const KerfModel* model, size_t index, KerfText* key,
                                        KerfText* value);

/// A single model has one stage.
KERF_API KerfStatus kerf_model_stage_count(const KerfModel* model, size_t* count);
KERF_API KerfStatus kerf_model_stage(const KerfModel* model, size_t index, KerfModel** stage);

// ---- Stopping ----

/// Ends the calls that are given it with KERF_CANCELLED. Their sessions stay usable.
typedef struct KerfStop KerfStop;

/// Each call may take `time_limit` seconds. 0 sets no limit.
KERF_API KerfStatus kerf_stop_create(double time_limit, KerfStop** stop);
/// Any thread may call it, and so may a signal handler. It lasts until kerf_stop_reset().
KERF_API KerfStatus kerf_stop_cancel(KerfStop* stop);
KERF_API KerfStatus kerf_stop_reset(KerfStop* stop);
KERF_API void kerf_stop_release(KerfStop* stop);

// ---- Sessions ----

/// A model or a pipeline, compiled to run.
typedef struct KerfSession KerfSession;

/// Opens `path` as kerf_model_open() does.
KERF_API KerfStatus kerf_session_open(const char* path, const KerfOption* options,
                                      size_t option_count, KerfSession** session);
KERF_API KerfStatus kerf_session_create(const KerfModel* model, const KerfOption* options,
                                        size_t option_count, KerfSession** session);
KERF_API void kerf_session_release(KerfSession* session);

/// For its inputs, outputs and metadata.
KERF_API KerfStatus kerf_session_model(const KerfSession* session, const KerfModel** model);
/// The providers that this build has, one on each line.
KERF_API KerfStatus kerf_available_providers(KerfText* lines);
/// Those in use, in order of preference, one on each line.
KERF_API KerfStatus kerf_session_providers(const KerfSession* session, KerfText* lines);
/// What could not be done as the options asked, one on each line.
KERF_API KerfStatus kerf_session_warnings(const KerfSession* session, KerfText* lines);

/// Computes the named values, which may be any of the model's, and sets `outputs` to a new handle
/// for each. With NULL for `output_names`, they are all its outputs in order. `stop` may be NULL.
KERF_API KerfStatus kerf_session_run(const KerfSession* session, const char* const* input_names,
                                     KerfValue* const* inputs, size_t input_count,
                                     const char* const* output_names, KerfValue** outputs,
                                     size_t output_count, const KerfStop* stop);
/// The same, but copies the results into tensors from kerf_tensor_wrap(), which must have their
/// types and shapes. An input may be among them. On failure none is written.
KERF_API KerfStatus kerf_session_run_into(const KerfSession* session,
                                          const char* const* input_names, KerfValue* const* inputs,
                                          size_t input_count, const char* const* output_names,
                                          KerfValue* const* outputs, size_t output_count,
                                          const KerfStop* stop);

/// Stops profiling, writes the trace, and gives its path, which is "" if profiling was never on.
/// Later calls give the same path.
KERF_API KerfStatus kerf_session_end_profiling(KerfSession* session, KerfText* path);

// ---- Custom operators ----

/// One call of an operator's function. It, and all that it lends, lasts until that returns.
typedef struct KerfCall KerfCall;

/// Gives the node's outputs in order. To fail, it returns what kerf_call_fail() or any other failed
/// function returned. Several threads may call it at once.
typedef KerfStatus (*KerfOperatorFunction)(KerfCall* call, void* context);

/// Adds an operator for the sessions that this process creates from now on. It may replace one that
/// was added before, but not one of Kerf's. `infer` declares the outputs, and `compute` gives them.
/// `context`, which may be NULL, is kept and passed to both.
KERF_API KerfStatus kerf_register_operator(const char* domain, const char* name,
                                           KerfOperatorFunction infer, KerfOperatorFunction compute,
                                           void* context);

/// An omitted input counts, and has the type KERF_UNDEFINED.
KERF_API KerfStatus kerf_call_input_count(const KerfCall* call, size_t* count);
/// An attribute as a tensor, or NULL if the node has none of that name. A number or a string has no
/// axis, and a list has one.
KERF_API KerfStatus kerf_call_attribute(const KerfCall* call, const char* name,
                                        const KerfValue** value);
/// Returns a status that makes the call fail with `message`.
KERF_API KerfStatus kerf_call_fail(KerfCall* call, const char* message);

/// For `infer`.
KERF_API KerfStatus kerf_call_input_info(const KerfCall* call, size_t index, const KerfInfo** info);
/// For `infer`. It takes KERF_OPEN_SIZE and KERF_UNKNOWN_RANK. An open axis that has the name of an
/// input's axis has its size. `axis_names` may be NULL, and so may each of them.
KERF_API KerfStatus kerf_call_declare_output(KerfCall* call, KerfType type, const int64_t* shape,
                                             const char* const* axis_names, size_t rank);
/// For `infer`: an output with the type and the shape of an input.
KERF_API KerfStatus kerf_call_declare_output_like(KerfCall* call, size_t input);

/// For `compute`.
KERF_API KerfStatus kerf_call_input(const KerfCall* call, size_t index, const KerfValue** value);
/// For `compute`: an output of numbers, which the caller then writes to `data`.
KERF_API KerfStatus kerf_call_allocate_output(KerfCall* call, KerfType type, const int64_t* shape,
                                              size_t rank, void** data);
/// For `compute`: an output that is a copy of `value`.
KERF_API KerfStatus kerf_call_copy_output(KerfCall* call, const KerfValue* value);

// ---- Tools, which a run-only library lacks ----

/// What a tool has found or done.
typedef struct KerfReport KerfReport;

/// Versions, inputs, outputs, operators, compute and predicted memory, as `kerf info` shows them.
KERF_API KerfStatus kerf_summarize(const KerfModel* model, const KerfOption* options,
                                   size_t option_count, KerfReport** report);

/// Finds the faults of what kerf_model_open() takes, without running it. They are in the report,
/// even those that keep it from being opened, and are no failure of this call.
KERF_API KerfStatus kerf_check(const char* path, KerfReport** report);
KERF_API KerfStatus kerf_check_model(const KerfModel* model, KerfReport** report);

/// Cuts a single model into a pipeline, and verifies that. Without options it is cut in two. `stop`
/// and `report` may be NULL.
KERF_API KerfStatus kerf_split(const KerfModel* model, const KerfOption* options,
                               size_t option_count, const KerfStop* stop, KerfModel** pipeline,
                               KerfReport** report);

// Each of these three makes a new model of a single one, and writes no file. It runs both, and
// fails with KERF_MISMATCH if they differ. `stop` and `report` may be NULL.

/// A simpler model of standard ONNX.
KERF_API KerfStatus kerf_optimize(const KerfModel* model, const KerfOption* options,
                                  size_t option_count, const KerfStop* stop, KerfModel** result,
                                  KerfReport** report);
/// Another opset, float16, other input sizes or other storage.
KERF_API KerfStatus kerf_convert(const KerfModel* model, const KerfOption* options,
                                 size_t option_count, const KerfStop* stop, KerfModel** result,
                                 KerfReport** report);
/// A model with 8-bit layers. Its error is no failure, but is in the report.
KERF_API KerfStatus kerf_quantize(const KerfModel* model, const KerfOption* options,
                                  size_t option_count, const KerfStop* stop, KerfModel** result,
                                  KerfReport** report);

/// Writes a single model, and its external weights into `<path>.data`. `path` may be its own.
KERF_API KerfStatus kerf_model_save(const KerfModel* model, const char* path);
/// Writes the stages and their pipeline.json. The folder is created if need be.
KERF_API KerfStatus kerf_pipeline_save(const KerfModel* pipeline, const char* folder);

/// Writes `<path>.sha256` for a model or a pipeline, and gives the 64 digits that the option
/// "sha256" takes. With the text of an Ed25519 key's PEM file, it also signs. That and `digest` may
/// be NULL.
KERF_API KerfStatus kerf_seal(const char* path, const char* private_key, KerfText* digest);
/// Checks the files against their seal or the options, and fails with KERF_MISMATCH if one differs.
/// `report` may be NULL.
KERF_API KerfStatus kerf_verify(const char* path, const KerfOption* options, size_t option_count,
                                KerfReport** report);

/// For the report of a check: how many rules of ONNX are broken, and whether Kerf expects to run
/// it.
KERF_API KerfStatus kerf_report_verdict(const KerfReport* report, size_t* error_count,
                                        bool* will_run);
/// As the tool's command prints it, without and with --json.
KERF_API KerfStatus kerf_report_text(const KerfReport* report, KerfText* text);
KERF_API KerfStatus kerf_report_json(const KerfReport* report, KerfText* json);
KERF_API void kerf_report_release(KerfReport* report);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)
