#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "kerf/c_api.h"
#include "kerf/model_editor.h"

namespace kerf {

/// Releases a handle of the C API, and converts to what its functions take.
template <typename Handle, void (*Release)(Handle*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { Release(handle_); }

  operator Handle*() const { return handle_; }
  Handle* const* array() const { return &handle_; }
  Handle** reset() {
    Release(std::exchange(handle_, nullptr));
    return &handle_;
  }

 private:
  Handle* handle_ = nullptr;
};

using OwnedValue = Owned<KerfValue, kerf_value_release>;
using OwnedModel = Owned<KerfModel, kerf_model_release>;
using OwnedSession = Owned<KerfSession, kerf_session_release>;
using OwnedStop = Owned<KerfStop, kerf_stop_release>;
using OwnedReport = Owned<KerfReport, kerf_report_release>;
using Floats = std::vector<float>;
using COptions = std::vector<KerfOption>;

/// It throws, so that a test never goes on with a null handle.
inline void ok(KerfStatus status) {
  if (status != KERF_OK) throw std::runtime_error(kerf_last_error());
}

inline testing::AssertionResult fails(KerfStatus status, KerfStatus expected,
                                      std::string_view words) {
  const std::string message = status == KERF_OK ? "" : kerf_last_error();
  if (status == expected && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

inline testing::AssertionResult is_refused(KerfStatus status, std::string_view words) {
  return fails(status, KERF_INVALID_ARGUMENT, words);
}

/// The last result of a function that gives one.
template <typename Result, typename Function, typename... Arguments>
Result result_of(Function function, const Arguments&... arguments) {
  Result result{};
  ok(function(arguments..., &result));
  return result;
}

/// Asks for the length first, and then gives a buffer with no byte to spare.
template <typename Function, typename... Arguments>
std::string text_of(Function function, const Arguments&... arguments) {
  KerfText text{};
  EXPECT_TRUE(fails(function(arguments..., &text), KERF_BUFFER_TOO_SMALL, "room for"));
  std::vector<char> buffer(text.length + 1, 'x');
  text = {buffer.data(), buffer.size(), 0};
  ok(function(arguments..., &text));
  EXPECT_EQ(buffer.back(), '\0');
  return {buffer.data(), text.length};
}

inline OwnedValue row_of(const Floats& values) {
  const Shape shape = {1, std::ssize(values)};
  OwnedValue row;
  ok(kerf_tensor_create(KERF_FLOAT32, shape.data(), 2, values.data(), values.size() * sizeof(float),
                        row.reset()));
  return row;
}

inline Floats floats_in(const KerfValue* tensor) {
  const auto* first =
      static_cast<const float*>(result_of<const void*>(kerf_tensor_data, tensor, KERF_FLOAT32));
  return {first, first + result_of<size_t>(kerf_value_count, tensor)};
}

inline OwnedModel c_model(const Model& model) {
  const std::string bytes = model.to_bytes();
  OwnedModel opened;
  ok(kerf_model_from_bytes(bytes.data(), bytes.size(), opened.reset()));
  return opened;
}

inline OwnedSession c_session(const KerfModel* model, const COptions& options = {}) {
  OwnedSession session;
  ok(kerf_session_create(model, options.data(), options.size(), session.reset()));
  return session;
}

/// Runs a model from "x" to one result.
inline KerfStatus run_one(const KerfSession* session, KerfValue* input, OwnedValue& output,
                          const char* name = nullptr, const KerfStop* stop = nullptr) {
  const char* input_name = "x";
  return kerf_session_run(session, &input_name, &input, 1, name ? &name : nullptr, output.reset(),
                          1, stop);
}

inline Floats run_row(const KerfSession* session, const Floats& row, const char* name = nullptr) {
  OwnedValue output;
  ok(run_one(session, row_of(row), output, name));
  return floats_in(output);
}

inline TensorInfo batch_of_pairs() {
  return {"x", ElementType::Float32, {{{std::nullopt, "batch"}, {2, ""}}}};
}

/// Has `y = relu(shifted) * [2, 3]`, where `shifted = x + [1, 1]`, in a folder of its own.
class CApi : public testing::Test {
 protected:
  CApi() {
    std::string pattern = std::filesystem::temp_directory_path() / "kerf-c-api-XXXXXX";
    if (!mkdtemp(pattern.data())) throw std::runtime_error("no temporary folder");
    folder = pattern;
    path = folder / "model.onnx";
    model.save(path);
  }
  ~CApi() override { std::filesystem::remove_all(folder); }

  static Model build_model() {
    ModelEditor editor;
    editor.add_input(batch_of_pairs());
    editor.add_node(
        {"Add", {"x", editor.add_constant(Tensor::of<float>({2}, {1, 1}))}, {"shifted"}});
    editor.add_node({"Relu", {"shifted"}, {"kept"}});
    editor.add_node({"Mul", {"kept", editor.add_constant(Tensor::of<float>({2}, {2, 3}))}, {"y"}});
    editor.add_output("y");
    editor.set_metadata("author", "größe");
    return editor.build();
  }

  static void expect_the_model(const KerfSession* session) {
    EXPECT_EQ(run_row(session, {-5, 3}), (Floats{0, 12}));
  }

  Model model = build_model();
  std::filesystem::path folder;
  std::filesystem::path path;
};

}  // namespace kerf
