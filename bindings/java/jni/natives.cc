// The methods of kerf.Native, which documents them. Java makes sure that no array is null, and that
// no handle is released while a call uses it.

#include <algorithm>
#include <array>
#include <variant>

#include "c/handles.h"
#include "c/options.h"
#include "kerf/session.h"
#include "kerf/text.h"
#include "marshal.h"
#include "message.h"
#include "tools.h"

namespace kerf::jni {
namespace {

using Object = std::variant<Tensor, Session, Cancellation>;
using Texts = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

jlong new_handle(Object object) { return reinterpret_cast<jlong>(new Object(std::move(object))); }

template <typename T>
const T& behind(jlong handle) {
  return std::get<T>(*reinterpret_cast<const Object*>(handle));
}

void release(jlong handle) { delete reinterpret_cast<Object*>(handle); }

std::vector<c::Option> paired(const Texts& names_and_values) {
  std::vector<c::Option> options;
  for (size_t i = 0; i + 1 < names_and_values.size(); i += 2)
    options.push_back({names_and_values[i], names_and_values[i + 1]});
  return options;
}

std::string describe_library() {
  return Message().add_all(available_providers()).add(version()).take();
}

// Values.

jlong allocate_tensor(jint type, const Numbers& shape) {
  return new_handle(Tensor(c::number_type(type), shape));
}

jlong borrow_tensor(jint type, const Numbers& shape, BufferStart buffer, jlong offset) {
  return new_handle(Tensor::borrow(c::number_type(type), shape, buffer.address + offset));
}

jlong create_strings(const Numbers& shape, Texts strings) {
  return new_handle(Tensor::of_strings(shape, std::move(strings)));
}

jlong create_sequence(const Numbers& items) {
  std::vector<Tensor> copies;
  for (const jlong item : items) {
    copies.push_back(behind<Tensor>(item).clone());
    if (copies.back().type() != copies.front().type())
      c::refuse("the items of a sequence differ in type; convert them to one");
  }
  return new_handle(Tensor::sequence(std::move(copies)));
}

jlong create_map(jlong keys, jlong values) {
  return new_handle(Tensor::map(behind<Tensor>(keys).clone(), behind<Tensor>(values).clone()));
}

jlong create_none() { return new_handle(Tensor::none()); }

Numbers type_and_shape(jlong value) {
  Numbers numbers = behind<Tensor>(value).shape();
  numbers.insert(numbers.begin(), static_cast<int64_t>(behind<Tensor>(value).type()));
  return numbers;
}

std::span<char> elements(jlong handle) {
  const auto& tensor = behind<Tensor>(handle);
  return {static_cast<char*>(const_cast<void*>(tensor.data())), tensor.byte_size()};
}

std::string strings(jlong tensor) {
  return Message().add_all(behind<Tensor>(tensor).values<std::string_view>()).take();
}

jlong item(jlong container, jint index) {
  return new_handle(c::item_at(behind<Tensor>(container).items(), index, "items"));
}

// Sessions.

jlong open_path(const std::string& path, const Texts& options) {
  return new_handle(Session(std::filesystem::path(path), c::session_options(paired(options))));
}

jlong open_model(const Model& model, const Texts& options) {
  return new_handle(Session(model, c::session_options(paired(options))));
}

jlong open_bytes(std::string bytes, const Texts& options) {
  return open_model(Model::from_bytes(std::move(bytes)), options);
}

jlong open_buffer(BufferStart buffer, jint offset, jint length, const Texts& options) {
  return open_bytes(std::string(buffer.address + offset, length), options);
}

jlong open_descriptor(jint descriptor, jlong offset, jlong length, const Texts& options) {
  return open_model(Model::from_descriptor(descriptor, offset, length), options);
}

jint descriptor_number(Descriptor descriptor) { return descriptor.number; }

std::string describe_session(jlong handle) {
  const auto& session = behind<Session>(handle);
  const ModelInfo info = session.model().stages().at(0).info();
  Message message;
  message.add_all(session.inputs()).add_all(session.outputs());
  message.add_all(session.providers()).add_all(session.warnings());
  message.add(info.producer_name).add(info.graph_name).add(info.domain).add(info.description);
  return message.add(info.version).add_all(info.metadata).take();
}

std::string end_profiling(jlong session) { return behind<Session>(session).end_profiling(); }

jlong create_cancellation() { return new_handle(Cancellation()); }

void set_cancelled(jlong handle, jboolean is_cancelled) {
  const auto& cancellation = behind<Cancellation>(handle);
  is_cancelled ? cancellation.cancel() : cancellation.reset();
}

StopOptions stop_options(jlong cancellation, jlong nanoseconds) {
  StopOptions stop;
  if (cancellation != 0) stop.cancellation = behind<Cancellation>(cancellation);
  if (nanoseconds != 0) stop.time_limit = std::chrono::nanoseconds(nanoseconds);
  return stop;
}

Numbers run(jlong session, const Texts& input_names, const Numbers& inputs,
            const Texts& output_names, jlong cancellation, jlong nanoseconds) {
  TensorMap named;
  for (size_t i = 0; i < inputs.size(); ++i) named[input_names.at(i)] = behind<Tensor>(inputs[i]);
  Numbers handles;
  for (Tensor& result :
       behind<Session>(session).run(named, output_names, stop_options(cancellation, nanoseconds)))
    handles.push_back(new_handle(std::move(result)));
  return handles;
}

std::string tool(const std::string& name, const std::string& path, const std::string& output,
                 const Texts& options, jlong cancellation, jlong nanoseconds) {
  const StopScope scope(stop_options(cancellation, nanoseconds));
  return use_tool(name, path, output, paired(options));
}

jint register_methods(JNIEnv* env, jclass natives) {
  const std::array methods = {
      Method<release>::named("release"),
      Method<describe_library>::named("describeLibrary"),
      Method<allocate_tensor>::named("allocateTensor"),
      Method<borrow_tensor>::named("borrowTensor"),
      Method<create_strings>::named("createStrings"),
      Method<create_sequence>::named("createSequence"),
      Method<create_map>::named("createMap"),
      Method<create_none>::named("createNone"),
      Method<type_and_shape>::named("typeAndShape"),
      Method<elements>::named("elements"),
      Method<strings>::named("strings"),
      Method<item>::named("item"),
      Method<open_path>::named("openPath"),
      Method<open_bytes>::named("openBytes"),
      Method<open_buffer>::named("openBuffer"),
      Method<open_descriptor>::named("openDescriptor"),
      Method<descriptor_number>::named("descriptorNumber"),
      Method<describe_session>::named("describeSession"),
      Method<end_profiling>::named("endProfiling"),
      Method<create_cancellation>::named("createCancellation"),
      Method<set_cancelled>::named("setCancelled"),
      Method<run>::named("run"),
      Method<tool>::named("tool"),
  };
  return env->RegisterNatives(natives, methods.data(), methods.size());
}

}  // namespace
}  // namespace kerf::jni

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  jclass natives = env->FindClass("kerf/Native");
  if (natives == nullptr || kerf::jni::register_methods(env, natives) != JNI_OK) return JNI_ERR;
  return JNI_VERSION_1_6;
}
