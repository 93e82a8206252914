#include "marshal.h"

#include <cstring>
#include <limits>

#include "c/boundary.h"

namespace kerf::jni {
namespace {

template <typename Reference>
Reference checked(JNIEnv* env, Reference result) {
  if (env->ExceptionCheck()) throw JavaException();
  if (result == nullptr) throw Error(ErrorCode::Internal, "a JNI call failed; please report this");
  return result;
}

jsize java_size(size_t size) {
  if (size <= std::numeric_limits<jsize>::max()) return static_cast<jsize>(size);
  throw Error(ErrorCode::Unsupported,
              std::to_string(size) + " bytes are more than Java can index; use smaller tensors");
}

}  // namespace

std::string Marshal<std::string>::from_java(JNIEnv* env, Java array) {
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, java_size(bytes.size()),
                          reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

jbyteArray Marshal<std::string>::to_java(JNIEnv* env, const std::string& bytes) {
  const jsize size = java_size(bytes.size());
  jbyteArray array = checked(env, env->NewByteArray(size));
  env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

std::vector<std::string> Marshal<std::vector<std::string>>::from_java(JNIEnv* env, Java array) {
  std::vector<std::string> list(env->GetArrayLength(array));
  for (jsize i = 0; i < java_size(list.size()); ++i) {
    jobject item = checked(env, env->GetObjectArrayElement(array, i));
    list[i] = Marshal<std::string>::from_java(env, static_cast<jbyteArray>(item));
    env->DeleteLocalRef(item);
  }
  return list;
}

std::vector<int64_t> Marshal<std::vector<int64_t>>::from_java(JNIEnv* env, Java array) {
  std::vector<int64_t> numbers(env->GetArrayLength(array));
  env->GetLongArrayRegion(array, 0, java_size(numbers.size()),
                          reinterpret_cast<jlong*>(numbers.data()));
  return numbers;
}

jlongArray Marshal<std::vector<int64_t>>::to_java(JNIEnv* env,
                                                  const std::vector<int64_t>& numbers) {
  const jsize size = java_size(numbers.size());
  jlongArray array = checked(env, env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, reinterpret_cast<const jlong*>(numbers.data()));
  return array;
}

BufferStart Marshal<BufferStart>::from_java(JNIEnv* env, Java buffer) {
  return {static_cast<const char*>(checked(env, env->GetDirectBufferAddress(buffer)))};
}

jobject Marshal<std::span<char>>::to_java(JNIEnv* env, std::span<char> memory) {
  // An empty tensor may have no address, which some virtual machines refuse.
  static char nothing = 0;
  char* start = memory.empty() ? &nothing : memory.data();
  return checked(env, env->NewDirectByteBuffer(start, java_size(memory.size())));
}

Descriptor Marshal<Descriptor>::from_java(JNIEnv* env, Java descriptor) {
#ifdef __ANDROID__
  constexpr const char* kField = "descriptor";
#else
  constexpr const char* kField = "fd";
#endif
  jfieldID field = checked(env, env->GetFieldID(env->GetObjectClass(descriptor), kField, "I"));
  return {env->GetIntField(descriptor, field)};
}

void throw_in_java(JNIEnv* env, jclass natives) noexcept {
  if (env->ExceptionCheck()) return;
  const KerfStatus status = c::status_of_exception();
  const auto size = static_cast<jsize>(std::strlen(kerf_last_error()));
  // Where one of these calls fails, Java gets that one's exception.
  jbyteArray message = env->NewByteArray(size);
  if (message == nullptr) return;
  env->SetByteArrayRegion(message, 0, size, reinterpret_cast<const jbyte*>(kerf_last_error()));
  jmethodID fail = env->GetStaticMethodID(natives, "fail", "(I[B)V");
  if (fail != nullptr) env->CallStaticVoidMethod(natives, fail, status, message);
}

}  // namespace kerf::jni
