#include <array>
#include <tuple>

#include "c_api_fixture.h"

namespace kerf {
namespace {

Model one_node(const TensorInfo& input, NewNode node, TensorInfo output) {
  ModelEditor editor(21);
  editor.add_input(input);
  node.outputs = {"y"};
  output.name = "y";
  editor.add_node(node);
  editor.add_output(output);
  return editor.build();
}

/// Its output is its input, which ONNX allows for every type.
OwnedSession echo_of(const TensorInfo& input) {
  ModelEditor editor(21);
  editor.add_input(input);
  editor.add_output(input);
  return c_session(c_model(editor.build()));
}

/// A short field of a protobuf message.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

/// As echo_of(), for an encoded TypeProto, since the editor declares no maps and no optionals.
OwnedSession echo_of_encoded(const std::string& type) {
  const std::string value = field(1, "x") + field(2, type);
  return c_session(c_model(Model::from_bytes(
      "\x08\x0a" + field(7, field(11, value) + field(12, value)) + field(8, "\x10\x15"))));
}

TensorInfo list_of(ElementType type) { return {"x", type, {{{std::nullopt, "count"}}}}; }

const KerfInfo* input_of(const KerfSession* session) {
  return result_of<const KerfInfo*>(kerf_model_input,
                                    result_of<const KerfModel*>(kerf_session_model, session), 0);
}

const KerfValue* item_of(const KerfValue* value, size_t index) {
  return result_of<const KerfValue*>(kerf_value_item, value, index);
}

TEST_F(CApi, PassesEveryTypeOfNumberAtAnyAddress) {
  for (KerfType type = KERF_FLOAT32; type <= KERF_FLOAT6_E3M2; ++type) {
    if (type == KERF_STRING) continue;
    SCOPED_TRACE(type);
    const auto element = static_cast<ElementType>(type);
    const int64_t count = 3;
    const size_t size = count * ((bit_width(element) + 7) / 8);
    std::string bytes(size + 1, '\0');
    bytes[1] = bytes[size] = 1;
    OwnedValue input;
    OwnedValue output;
    ok(kerf_tensor_borrow(type, &count, 1, &bytes[1], size, input.reset()));
    ok(run_one(echo_of(list_of(element)), input, output));

    EXPECT_EQ(result_of<KerfType>(kerf_value_type, output), type);
    int64_t axis = 0;
    EXPECT_EQ(result_of<size_t>(kerf_tensor_shape, output, &axis, 1), 1);
    EXPECT_EQ(axis, count);
    std::string copy(size, 'x');
    size_t needed = 0;
    EXPECT_EQ(kerf_tensor_read(output, copy.data(), size - 1, &needed), KERF_BUFFER_TOO_SMALL);
    ok(kerf_tensor_read(output, copy.data(), needed, &needed));
    EXPECT_EQ(copy, bytes.substr(1));
  }
}

TEST_F(CApi, CopiesOrBorrowsAsAsked) {
  float number = 1;
  OwnedValue copy;
  OwnedValue view;
  ok(kerf_tensor_create(KERF_FLOAT32, nullptr, 0, &number, 4, copy.reset()));
  ok(kerf_tensor_borrow(KERF_FLOAT32, nullptr, 0, &number, 4, view.reset()));
  number = 2;
  EXPECT_EQ(floats_in(copy), Floats{1});
  EXPECT_EQ(floats_in(view), Floats{number});

  const int64_t none = 0;
  ok(kerf_tensor_create(KERF_FLOAT32, &none, 1, nullptr, 0, copy.reset()));
  EXPECT_EQ(result_of<size_t>(kerf_tensor_read, copy, nullptr, 0), 0);
}

TEST_F(CApi, RefusesTensorsThatMakeNoSense) {
  const std::vector<std::tuple<KerfType, Shape, const char*>> cases = {
      {KERF_FLOAT32, {3}, "takes 12 bytes, but the size is 8"},
      {KERF_FLOAT32, {-1, 2}, "no tensor has the shape [-1, 2]"},
      {KERF_INT8, {1LL << 62, 4}, "no tensor has the shape"},
      {KERF_STRING, {1}, "no type of numbers"},
      {KERF_SEQUENCE, {1}, "no type of numbers"},
      {-7, {1}, "no type of numbers"}};
  const Floats data = {1, 2};
  OwnedValue tensor;
  for (const auto& [type, shape, words] : cases) {
    EXPECT_TRUE(is_refused(
        kerf_tensor_create(type, shape.data(), shape.size(), data.data(), 8, tensor.reset()),
        words));
  }
  const void* elements = nullptr;
  KerfText text{};
  EXPECT_TRUE(is_refused(kerf_tensor_data(row_of(data), KERF_INT32, &elements), "not int32"));
  EXPECT_TRUE(is_refused(kerf_tensor_string(row_of(data), 0, &text), "holds float32"));
}

TEST_F(CApi, PassesStrings) {
  const std::array strings = {"größe", "", "a\0b"};
  const std::array<size_t, 3> lengths = {7, 0, 3};
  const int64_t count = 3;
  OwnedValue input;
  OwnedValue output;
  ok(kerf_tensor_of_strings(&count, 1, strings.data(), lengths.data(), 3, input.reset()));
  ok(run_one(echo_of(list_of(ElementType::String)), input, output));
  for (size_t i = 0; i < strings.size(); ++i)
    EXPECT_EQ(text_of(kerf_tensor_string, output, i), std::string(strings[i], lengths[i]));

  ok(kerf_tensor_of_strings(&count, 1, strings.data(), nullptr, 3, input.reset()));
  EXPECT_EQ(text_of(kerf_tensor_string, input, 2), "a");
  size_t size = 0;
  KerfText text{};
  EXPECT_TRUE(is_refused(kerf_tensor_string(input, 3, &text), "strings is 3"));
  EXPECT_TRUE(is_refused(kerf_tensor_read(input, nullptr, 0, &size), "kerf_tensor_string()"));
  EXPECT_TRUE(is_refused(
      kerf_tensor_of_strings(&count, 1, strings.data(), nullptr, 2, input.reset()), "elements"));
}

TEST_F(CApi, PassesSequencesMapsAndNone) {
  const TensorInfo floats{"", ElementType::Float32, std::nullopt};
  const OwnedSession of_sequence = echo_of({"x", ElementType::Sequence, std::nullopt, {floats}});
  const auto* part = result_of<const KerfInfo*>(kerf_info_part, input_of(of_sequence), 0);
  EXPECT_EQ(result_of<size_t>(kerf_info_shape, part, nullptr, 0), KERF_UNKNOWN_RANK);
  OwnedValue input;
  OwnedValue output;
  {
    const std::array rows = {row_of({1}), row_of({2, 3})};
    const std::array<KerfValue*, 2> items = {rows[0], rows[1]};
    ok(kerf_sequence_create(items.data(), 2, input.reset()));
  }
  ok(run_one(of_sequence, input, output));
  EXPECT_EQ(result_of<size_t>(kerf_value_count, output), 2);
  EXPECT_EQ(floats_in(item_of(output, 1)), (Floats{2, 3}));
  size_t size = 0;
  EXPECT_TRUE(is_refused(kerf_tensor_read(output, nullptr, 0, &size), "kerf_value_item()"));

  const int64_t one = 1;
  const char* label = "cat";
  const float score = 0.5;
  OwnedValue keys;
  OwnedValue values;
  ok(kerf_tensor_of_strings(&one, 1, &label, nullptr, 1, keys.reset()));
  ok(kerf_tensor_create(KERF_FLOAT32, &one, 1, &score, 4, values.reset()));
  const std::array<KerfValue*, 2> mixed = {keys, values};
  EXPECT_TRUE(is_refused(kerf_sequence_create(mixed.data(), 2, input.reset()), "differ in type"));
  EXPECT_TRUE(is_refused(kerf_map_create(keys, row_of({1, 2}), input.reset()), "each key"));
  ok(kerf_map_create(keys, values, input.reset()));
  const std::string of_floats = field(1, "\x08\x01");
  const std::string string_keys = "\x08\x08";
  ok(run_one(echo_of_encoded(field(5, string_keys + field(2, of_floats))), input, output));
  EXPECT_EQ(text_of(kerf_tensor_string, item_of(output, 0), 0), "cat");
  EXPECT_EQ(floats_in(item_of(output, 1)), Floats{0.5});

  const OwnedSession of_optional = echo_of_encoded(field(9, field(1, of_floats)));
  EXPECT_TRUE(result_of<bool>(kerf_info_is_optional, input_of(of_optional)));
  ok(kerf_none_create(input.reset()));
  ok(run_one(of_optional, input, output));
  EXPECT_EQ(result_of<KerfType>(kerf_value_type, output), KERF_NONE);
}

/// Calls `function` with each of its pointers null in turn.
template <typename... Parameters>
void expect_nulls_refused(KerfStatus (*function)(Parameters...),
                          std::type_identity_t<Parameters>... valid) {
  std::tuple arguments(valid...);
  const auto try_null = [&]<typename T>(T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      if (argument == nullptr) return;  // It is optional.
      const T kept = std::exchange(argument, nullptr);
      EXPECT_EQ(std::apply(function, arguments), KERF_INVALID_ARGUMENT) << __PRETTY_FUNCTION__;
      EXPECT_THAT(kerf_last_error(), testing::ContainsRegex("NULL|null"));
      argument = kept;
    }
  };
  std::apply([&](auto&... each) { (try_null(each), ...); }, arguments);
}

TEST_F(CApi, RefusesEveryNullArgument) {
  const OwnedModel opened = c_model(model);
  const OwnedSession session = c_session(opened);
  const OwnedValue row = row_of({1, 2});
  OwnedValue strings;
  OwnedValue sequence;
  OwnedReport report;
  int64_t one = 1;
  const char* name = "x";
  ok(kerf_tensor_of_strings(&one, 1, &name, nullptr, 1, strings.reset()));
  ok(kerf_sequence_create(row.array(), 1, sequence.reset()));
  ok(kerf_check_model(opened, report.reset()));
  const KerfInfo* info = input_of(session);
  const KerfOption option = {"checks_digests", "false"};
  const char* file = path.c_str();

  std::array<char, 999> buffer{};
  KerfText text = {buffer.data(), buffer.size(), 0};
  Shape shape(2);
  size_t count = 0;
  KerfType type = 0;
  bool flag = false;
  const void* data = nullptr;
  const KerfInfo* lent_info = nullptr;
  const KerfValue* lent_value = nullptr;
  const KerfModel* lent_model = nullptr;
  KerfValue* value = nullptr;
  KerfModel* new_model = nullptr;
  KerfSession* new_session = nullptr;
  KerfReport* new_report = nullptr;
  KerfStop* stop = nullptr;

  for (const auto function : {kerf_tensor_create, kerf_tensor_borrow})
    expect_nulls_refused(function, KERF_INT64, &one, 1, &one, 8, &value);
  expect_nulls_refused(kerf_tensor_wrap, KERF_INT64, &one, 1, &one, 8, &value);
  expect_nulls_refused(kerf_tensor_of_strings, &one, 1, &name, nullptr, 1, &value);
  expect_nulls_refused(kerf_sequence_create, row.array(), 1, &value);
  expect_nulls_refused(kerf_map_create, strings, strings, &value);
  expect_nulls_refused(kerf_none_create, &value);
  expect_nulls_refused(kerf_value_type, row, &type);
  expect_nulls_refused(kerf_value_count, row, &count);
  expect_nulls_refused(kerf_value_item, sequence, 0, &lent_value);
  expect_nulls_refused(kerf_tensor_shape, row, shape.data(), 2, &count);
  expect_nulls_refused(kerf_tensor_data, row, KERF_FLOAT32, &data);
  expect_nulls_refused(kerf_tensor_read, row, buffer.data(), 8, &count);
  expect_nulls_refused(kerf_tensor_string, strings, 0, &text);

  for (const auto function : {kerf_info_name, kerf_info_describe})
    expect_nulls_refused(function, info, &text);
  expect_nulls_refused(kerf_info_type, info, &type);
  expect_nulls_refused(kerf_info_shape, info, shape.data(), 2, &count);
  expect_nulls_refused(kerf_info_axis_name, info, 0, &text);
  expect_nulls_refused(kerf_info_is_optional, info, &flag);
  expect_nulls_refused(kerf_info_part, info, 0, &lent_info);

  expect_nulls_refused(kerf_model_open, file, &option, 1, &new_model);
  expect_nulls_refused(kerf_model_from_bytes, name, 1, &new_model);
  expect_nulls_refused(kerf_model_from_descriptor, 0, 0, 0, &new_model);
  for (const auto function : {kerf_model_input_count, kerf_model_output_count,
                              kerf_model_metadata_count, kerf_model_stage_count})
    expect_nulls_refused(function, opened, &count);
  for (const auto function : {kerf_model_input, kerf_model_output})
    expect_nulls_refused(function, opened, 0, &lent_info);
  expect_nulls_refused(kerf_model_property, opened, "domain", &text);
  expect_nulls_refused(kerf_model_metadata, opened, 0, &text, &text);
  expect_nulls_refused(kerf_model_stage, opened, 0, &new_model);

  expect_nulls_refused(kerf_stop_create, 0, &stop);
  EXPECT_TRUE(is_refused(kerf_stop_reset(nullptr), "NULL"));
  expect_nulls_refused(kerf_session_open, file, &option, 1, &new_session);
  expect_nulls_refused(kerf_session_create, opened, &option, 1, &new_session);
  expect_nulls_refused(kerf_session_model, session, &lent_model);
  for (const auto function : {kerf_session_providers, kerf_session_warnings})
    expect_nulls_refused(function, session, &text);
  expect_nulls_refused(kerf_session_run, session, &name, row.array(), 1, nullptr, &value, 1,
                       nullptr);
  expect_nulls_refused(kerf_session_run_into, session, &name, row.array(), 1, nullptr, row.array(),
                       1, nullptr);
  expect_nulls_refused(kerf_session_end_profiling, session, &text);

  expect_nulls_refused(kerf_check, file, &new_report);
  expect_nulls_refused(kerf_check_model, opened, &new_report);
  for (const auto function : {kerf_split, kerf_optimize, kerf_convert, kerf_quantize})
    expect_nulls_refused(function, opened, &option, 1, nullptr, &new_model, nullptr);
  expect_nulls_refused(kerf_summarize, opened, &option, 1, &new_report);
  expect_nulls_refused(kerf_model_save, opened, file);
  expect_nulls_refused(kerf_seal, file, nullptr, nullptr);
  expect_nulls_refused(kerf_verify, file, nullptr, 0, nullptr);
  expect_nulls_refused(kerf_pipeline_save, opened, file);
  expect_nulls_refused(kerf_report_verdict, report, &count, &flag);
  for (const auto function : {kerf_report_text, kerf_report_json})
    expect_nulls_refused(function, report, &text);
}

// Custom operators.

KerfStatus infer_like_input(KerfCall* call, void* /*context*/) {
  return kerf_call_declare_output_like(call, 0);
}

/// Multiplies by the attribute `factor`.
KerfStatus scale(KerfCall* call, void* context) {
  ++*static_cast<int*>(context);
  const auto* factor = result_of<const KerfValue*>(kerf_call_attribute, call, "factor");
  if (factor == nullptr) return kerf_call_fail(call, "the factor is missing");
  const auto* input = result_of<const KerfValue*>(kerf_call_input, call, 0);
  Shape shape(2);
  const auto rank = result_of<size_t>(kerf_tensor_shape, input, shape.data(), 2);
  auto* output = static_cast<float*>(
      result_of<void*>(kerf_call_allocate_output, call, KERF_FLOAT32, shape.data(), rank));
  for (const float value : floats_in(input)) *output++ = value * floats_in(factor).at(0);
  return KERF_OK;
}

OwnedSession custom_session(const char* name, const AttributeMap& attributes,
                            const TensorInfo& output = batch_of_pairs()) {
  return c_session(c_model(one_node(
      batch_of_pairs(),
      {.op_type = name, .inputs = {"x"}, .attributes = attributes, .domain = "c.test"}, output)));
}

TEST_F(CApi, RunsACustomOperator) {
  static int calls = 0;
  calls = 0;
  ok(kerf_register_operator("c.test", "Scale", infer_like_input, scale, &calls));
  EXPECT_EQ(run_row(custom_session("Scale", {{"factor", 1.5F}}), {2, 4}), (Floats{3, 6}));
  EXPECT_EQ(calls, 1);

  OwnedValue output;
  EXPECT_TRUE(fails(run_one(custom_session("Scale", {}), row_of({1, 2}), output),
                    KERF_INVALID_INPUT, "the factor is missing"));
  EXPECT_TRUE(is_refused(kerf_register_operator("", "Relu", infer_like_input, scale, nullptr),
                         "a domain of its own"));
  expect_nulls_refused(kerf_register_operator, "c.test", "Scale", infer_like_input, scale, nullptr);
}

TEST_F(CApi, GivesACustomOperatorItsAttributesAsTensors) {
  const auto infer = [](KerfCall* call, void*) {
    const auto* input = result_of<const KerfInfo*>(kerf_call_input_info, call, 0);
    EXPECT_EQ(result_of<size_t>(kerf_call_input_count, call), 1);
    EXPECT_EQ(result_of<KerfType>(kerf_info_type, input), KERF_FLOAT32);
    const KerfValue* value = nullptr;
    EXPECT_TRUE(is_refused(kerf_call_input(call, 0, &value), "only `compute`"));
    const int64_t open = KERF_OPEN_SIZE;
    expect_nulls_refused(kerf_call_declare_output, call, KERF_STRING, &open, nullptr, 1);
    expect_nulls_refused(kerf_call_input_info, call, 0, &input);
    return kerf_call_declare_output(call, KERF_STRING, &open, nullptr, 1);
  };
  const auto compute = [](KerfCall* call, void*) {
    const auto attribute = [&](const char* name) {
      return result_of<const KerfValue*>(kerf_call_attribute, call, name);
    };
    EXPECT_EQ(result_of<KerfType>(kerf_value_type, attribute("count")), KERF_INT64);
    EXPECT_EQ(floats_in(attribute("weights")), (Floats{1, 2}));
    EXPECT_EQ(floats_in(attribute("table")), Floats{7});
    EXPECT_EQ(text_of(kerf_tensor_string, attribute("mode"), 0), "fast");
    EXPECT_TRUE(is_refused(kerf_call_declare_output_like(call, 0), "only `infer`"));
    const KerfValue* value = nullptr;
    expect_nulls_refused(kerf_call_attribute, call, "mode", &value);
    expect_nulls_refused(kerf_call_copy_output, call, attribute("labels"));
    expect_nulls_refused(kerf_call_fail, call, "no");
    return kerf_call_copy_output(call, attribute("labels"));
  };
  ok(kerf_register_operator("c.test", "Labels", infer, compute, nullptr));
  const OwnedSession session = custom_session("Labels",
                                              {{"count", int64_t{3}},
                                               {"weights", Floats{1, 2}},
                                               {"table", Tensor::of<float>({1}, {7})},
                                               {"mode", "fast"},
                                               {"labels", std::vector<std::string>{"a", "b"}}},
                                              list_of(ElementType::String));
  OwnedValue output;
  ok(run_one(session, row_of({1, 2}), output));
  EXPECT_EQ(text_of(kerf_tensor_string, output, 1), "b");
}

TEST_F(CApi, ReportsACustomOperatorThatMisbehaves) {
  const std::vector<std::pair<KerfOperatorFunction, const char*>> cases = {
      {[](KerfCall*, void*) -> KerfStatus { return 77; }, "status 77"},
      {[](KerfCall*, void*) -> KerfStatus { return KERF_OK; }, "0 results for 1 outputs"},
      {[](KerfCall* call, void*) { return kerf_call_copy_output(call, row_of({1})); },
       "shape rule"},
      // NOLINTNEXTLINE(bugprone-std-exception-baseclass): a user's code may throw anything.
      {[](KerfCall*, void*) -> KerfStatus { throw 1; }, "unknown type"}};
  for (const auto& [compute, words] : cases) {
    ok(kerf_register_operator("c.test", "Faulty", infer_like_input, compute, nullptr));
    OwnedValue output;
    EXPECT_NE(run_one(custom_session("Faulty", {}), row_of({1, 2}), output), KERF_OK);
    EXPECT_THAT(kerf_last_error(), testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace kerf
